"""Applies a policy to the texts and attributes of one request, after their secrets have gone."""

from dataclasses import replace
from typing import Any

import orjson

from butfor.contract import attributes as names
from butfor.contract.shapes.values import number, text
from butfor.server.capture import budgets, sorts
from butfor.server.capture.budgets import Admissions
from butfor.server.capture.quotations import Unquoter, sort_labelled
from butfor.server.capture.rules import AttributeRule, Rules
from butfor.server.capture.scrubbing import Pass
from butfor.server.capture.sizes import fitted, size_of
from butfor.server.model.capture import (
    KEYED_DIGEST,
    OVER_BUDGET,
    POLICY_VERSION,
    TAKEN,
    Sort,
    listing,
    stand_in,
)
from butfor.server.model.raw import Attributes, Event, Origin, RawSpan

_GONE = object()
_LIMIT_OF_NEEDED_BYTES = 4096  # a lower limit does not cut what Butfor needs
# Without a stand-in, an action would seem to expect nothing, and so be confirmed by anything.
NEVER_LEFT_OUT = frozenset((names.ACTION_EXPECTED, names.ACTION_CONDITION, names.OBSERVATION_RECORDS))


class Door:
    """`taken` is what has been taken from the record at hand, and `aliases` are its changed ids."""

    def __init__(self, rules: Rules, admissions: Admissions) -> None:
        self.rules = rules
        self.taken: set[tuple[str, str]] = set()
        self.aliases: dict[str, str] = {}
        self.may_hold_personal_data = True
        self._admissions = admissions
        self._limits = rules.policy.limits
        self._walk = Pass()
        self._admitted: set[tuple[str, str]] = set()
        self._origins: dict[int, tuple[Origin, set[tuple[str, str]], dict[str, str]]] = {}

    def begin(self) -> None:
        self.taken, self.aliases, self.may_hold_personal_data = set(), {}, True

    def look_over(self, serialised: bytes, origin: Origin) -> None:
        """One scan of the whole record saves one of each value."""
        _, taken, aliases = self._origins[id(origin)]
        self.taken |= taken
        self.aliases |= aliases
        self.may_hold_personal_data = bool(aliases) or self.rules.scrubber.might_find(serialised)

    def note(self, what: str, how: str) -> None:
        self.taken.add((what, how))

    def notes(self) -> dict[str, str]:
        return {POLICY_VERSION: str(self.rules.version), TAKEN: listing(self.taken)} if self.taken else {}

    def scrubbed(self, value: Any, name: str, *, is_id: bool = False) -> Any:
        if not self.may_hold_personal_data:
            return value
        self._walk.is_id, self._walk.found = is_id, self.taken
        return self.rules.scrubber.scrub(value, name, self._walk)

    def name(self, name: str) -> str:
        return str(self.scrubbed(name, "", is_id=True))

    def whole(self, value: Any, name: str) -> str:
        """An address keeps the pseudonym that it has everywhere else."""
        self.note("id", "pseudonymised")
        return self.rules.keyring.of_whole(self.scrubbed(value, name, is_id=True))

    def stored_id(self, value: str, name: str) -> str:
        if self.rules.rule(name).is_pseudonymised:
            return self.whole(value, name)
        return str(self.scrubbed(value, name, is_id=True))

    def identifier(self, value: str, name: str) -> str:
        """For one that a dialect read: it becomes what the attribute that held it became."""
        if self.rules.rule(name).is_fixed and number(value) is not None:
            return value
        return self.aliases.get(value) or self.stored_id(value, name)

    def budgeted(self, value: Any, budget: str) -> Any:
        if not (limit := self.rules.budgets.get(budget)) or value in ("", OVER_BUDGET):
            return value
        written = value if isinstance(value, str) else orjson.dumps(value).decode()
        if (budget, written) not in self._admitted:
            if not self._admissions.admits(budget, limit, self.rules.keyring.mark(budget, written.encode())):
                self.note(budget.partition(".")[0], "over_budget")
                return OVER_BUDGET
            self._admitted.add((budget, written))
        return value

    def limited(self, value: Any, what: str, at_least: int = 0) -> Any:
        """None if nothing of it fits."""
        if not self._limits.value_bytes:
            return value
        limit = max(self._limits.value_bytes, at_least)
        if (type(value) is str and len(value) * 4 <= limit) or size_of(value) <= limit:
            return value
        self.note(what, "cut")
        return fitted(value, limit)

    def _status_message(self, message: str) -> str:
        if (keep := self.rules.keeps["errors"]) == "store":
            return self.limited(self.scrubbed(message, ""), "errors") or stand_in()
        self.note("errors", "digested" if keep == "digest" else "dropped")
        return stand_in(self.rules.keyring.digest(message) if keep == "digest" else "")

    def _content(self, value: Any, name: str, sort: Sort, digests: Attributes) -> Any:
        if (keep := self.rules.keeps[sort]) != "store":
            self.note(sort, "digested" if keep == "digest" else "dropped")
            if keep == "digest":
                digests[names.CONTENT_DIGEST_PREFIX + self.name(name)] = self.rules.keyring.digest(value)
            return _GONE
        if self.rules.unquoted and sort in ("messages", "other"):
            unquoter = Unquoter(self.rules.unquoted)
            value = unquoter.without(value)
            self.taken.update((quoted, "dropped") for quoted in unquoter.taken)
            if value is None:
                self.note(sort, "dropped")
                return _GONE
        return value

    def _needed(self, value: Any, name: str, rule: AttributeRule) -> Any:
        if name == names.TENANT or (rule.is_fixed and number(value) is not None):
            return value
        if name in (names.ACTION_DIGEST, names.GUARDRAIL_DIGEST):
            is_plain = isinstance(value, str) and value and not value.startswith(KEYED_DIGEST)
            stored = self.rules.keyring.digest(value) if is_plain and self.rules.keys_digests else value
        elif self.aliases and not rule.is_fixed and text(value) in self.aliases:
            return self.aliases[text(value)]
        else:
            stored = (
                self.whole(value, name) if rule.is_pseudonymised else self.scrubbed(value, name, is_id=True)
            )
        if stored is not value and text(value):
            self.aliases[text(value)] = text(stored)
        if name == names.WORKFLOW:
            stored = self.budgeted(stored, budgets.WORKFLOWS)
        return self.limited(stored, "attributes", _LIMIT_OF_NEEDED_BYTES)

    def _value(
        self, value: Any, name: str, rule: AttributeRule, sort: Sort | None, digests: Attributes
    ) -> Any:
        if rule.is_dropped or rule.is_unlisted:
            self.note(sort or "attributes", "dropped")
            return _GONE
        if rule.is_needed:
            return self._needed(value, name, rule)
        if sort and (value := self._content(value, name, sort, digests)) is _GONE:
            return _GONE
        value = self.whole(value, name) if rule.is_pseudonymised else self.scrubbed(value, name)
        if rule.budget:
            value = self.budgeted(value, rule.budget)
        if value is not None and (value := self.limited(value, sort or "attributes")) is None:
            return _GONE
        return value

    def _quoted_in(self, attributes: Attributes) -> dict[str, Sort]:
        """The flattened messages whose role gives them another sort, by how their attributes' names begin."""
        roles = ((name, sort_labelled(role)) for name, role in attributes.items() if name.endswith(".role"))
        return {
            name.removesuffix("role"): sort for name, sort in roles if sort in self.rules.unquoted and sort
        }

    def attributes(self, attributes: Attributes, kind: str, quoting: Sort | None = None) -> Attributes:
        """With the kind "resource", nothing counts as content."""
        kept: Attributes = {}
        digests: Attributes = {}
        rule_of, has_own_values = self.rules.rule, sorts.OWN_VALUES_MARKER in attributes
        quoted = self._quoted_in(attributes) if self.rules.unquoted else {}
        room = self._limits.attributes or len(attributes)
        for name, value in attributes.items():
            rule = rule_of(name, kind, has_own_values)
            sort = rule.sort
            if kind == "resource" or (rule.is_frame and self.rules.keeps["messages"] == "store"):
                sort = None
            elif sort == "messages" and (quoted or quoting):
                sort = quoting or quoted.get(_message_of(name), sort)
            elif not (sort or rule.is_needed) and sorts.is_long(value):
                sort = "other"
            is_counted = not (rule.is_needed or name.startswith("butfor."))
            if is_counted and room <= 0:
                self.note(sort or "attributes", "cut")
            elif (value := self._value(value, name, rule, sort, digests)) is not _GONE:
                kept[name if rule.has_plain_name else self.name(name)] = value
                room -= is_counted
            elif name in NEVER_LEFT_OUT:
                kept[name] = stand_in()
        return kept | digests if digests else kept

    def event(self, event: Event, kind: str) -> None:
        label = event.attributes.get("event.name") or event.name
        quoting = sort if (sort := sort_labelled(label)) in self.rules.unquoted else None
        if kind == "tool" and quoting == "tool_results":  # on a tool's own span, this event has its arguments
            quoting = "tool_arguments"
        event.name = self.limited(self.scrubbed(event.name, ""), "attributes") or ""
        event.attributes = self.attributes(event.attributes, kind, quoting)
        if event.body is not None:
            sort = quoting or sorts.sort_of_body(label)
            body = self._content(event.body, "body", sort, event.attributes)
            event.body = None if body is _GONE else self.limited(self.scrubbed(body, ""), sort)

    def origin(self, origin: Origin) -> Origin:
        """A changed copy: the dialects still read the one that was sent."""
        self.begin()
        copy = replace(
            origin,
            resource=self.attributes(origin.resource, "resource"),
            scope_name=self.identifier(origin.scope_name, ""),
            scope_version=self.scrubbed(origin.scope_version, "version", is_id=True),
            scope_attributes=self.attributes(origin.scope_attributes, "resource"),
        )
        if copy.scope_name != origin.scope_name:
            self.aliases[text(origin.scope_name)] = text(copy.scope_name)
        self._origins[id(origin)] = origin, self.taken, self.aliases
        return copy

    def span(self, raw: RawSpan, kind: str) -> None:
        name = self.limited(self.name(raw.name), "attributes", _LIMIT_OF_NEEDED_BYTES) or stand_in()
        raw.name = raw.name and self.budgeted(name, budgets.SPAN_NAMES)
        is_claim = names.CLAIM in raw.attributes  # its output is what the user was told
        raw.attributes = self.attributes(raw.attributes, "llm" if is_claim else kind)
        raw.status_message = raw.status_message and self._status_message(raw.status_message)
        raw.trace_state = raw.trace_state and self.scrubbed(raw.trace_state, "")
        if (most := self._limits.events) and len(raw.events) > most:
            self.note("events", "cut")
            raw.events = raw.events[: most - 1] + raw.events[-1:]  # an exception comes last
        for event in raw.events:
            self.event(event, kind)
        for link in raw.links:
            link.attributes = self.attributes(link.attributes, "other")


def _message_of(name: str) -> str:
    """`llm.input_messages.3.message.` or `gen_ai.prompt.3.`, for any attribute of that message."""
    parts = name.split(".", 4)
    return ".".join(parts[: 4 if parts[3:4] == ["message"] else 3]) + "."
