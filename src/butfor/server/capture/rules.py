"""A policy, made ready to be applied: what is to be done with an attribute is worked out once."""

from functools import lru_cache
from typing import NamedTuple

from butfor.contract.attributes import (
    ACTION_ARGUMENTS,
    ACTION_EXPECTED,
    CLAIMED_PREFIX,
    KEY_PREFIX,
    OBSERVATION_RECORDS,
    TENANT,
)
from butfor.server.capture import budgets, sorts
from butfor.server.capture.policy import Policy, glob_matcher
from butfor.server.capture.quotations import QUOTED
from butfor.server.capture.scrubbing import Keyring, Pass, Scrubber
from butfor.server.dialects import attributes_of
from butfor.server.dialects.contract import CONTEXT
from butfor.server.model.capture import PREFIX, SORTS, Sort

# Butfor compares these with fixed words, or reads them as numbers.
_FIXED_NAMES = """
    *.kind *.type *.stage *.effect *.outcome *.transport *.operation* *.claim *.validation *.deadline
    *_count *.retries *.usage.* *token* *cost* *.withheld *model* *.provider* *.system *.digest* *.spanType
    *.verdict *.enforced butfor.guardrail.target butfor.guardrail.mode butfor.guardrail.on_*"""
_FIXED_WORDS = glob_matcher(_FIXED_NAMES.split())
_NAMED_IN_A_WARNING = 3


def _is_fixed(name: bytes) -> bool:
    """The tenant too: it decides who may read a span."""
    is_word = _FIXED_WORDS.fullmatch(name) is not None and not name.startswith(KEY_PREFIX.encode())
    return is_word or name == TENANT.encode()


class AttributeRule(NamedTuple):
    sort: Sort | None
    is_needed: bool
    is_fixed: bool
    has_plain_name: bool  # no personal data is in the name itself
    is_frame: bool
    is_dropped: bool  # by name
    is_unlisted: bool
    is_pseudonymised: bool
    budget: str


class Rules:
    def __init__(self, keyring: Keyring, policy: Policy, version: int) -> None:
        self.keyring, self.policy, self.version = keyring, policy, version
        self.scrubber = Scrubber.of(keyring, policy)
        self.keeps = {sort: policy.keeps(sort) for sort in SORTS}
        self.unquoted = [sort for sort in QUOTED if self.keeps[sort] != "store"]
        if self.keeps["action_arguments"] != "store" and "tool_arguments" not in self.unquoted:
            self.unquoted.append("tool_arguments")  # a model proposes an action by calling a tool
        self.budgets = budgets.limits_of(policy)
        listed = policy.attributes
        self._allow, self._drop, self._pseudonymise = (
            glob_matcher(globs) if globs else None
            for globs in (listed.allow, listed.drop, listed.pseudonymise)
        )
        self._cached_rule = lru_cache(8192)(self._rule)
        self.pseudonymised_context = [
            fact
            for fact, called in CONTEXT.items()
            if fact != "tenant" and self._is_listed(called[0].encode())
        ]
        self._other_names = {
            name
            for fact in ("user_id", "session_id")
            if fact in self.pseudonymised_context
            for name in attributes_of(fact)
        }
        # Arguments can be guessed from their plain digest.
        hides_arguments = self.keeps["action_arguments"] != "store"
        self.keys_digests = hides_arguments or not self.scrubber.is_idle or self.is_dropped(ACTION_ARGUMENTS)
        # A reconciler fills the expected fields from arguments and results.
        self.hides_expected = self.is_dropped(ACTION_EXPECTED) or any(
            self.keeps[sort] != "store" for sort in ("action_arguments", "tool_arguments", "tool_results")
        )
        self.hides_records = self.keeps["records"] != "store" or self.is_dropped(OBSERVATION_RECORDS)
        self.compares_on_arrival = self.hides_expected or self.hides_records

    def _is_listed(self, name: bytes) -> bool:
        return bool(self._pseudonymise and self._pseudonymise.fullmatch(name))

    def is_dropped(self, name: str) -> bool:
        return bool(self._drop and self._drop.fullmatch(name.encode()))

    def is_unlisted(self, name: str) -> bool:
        if self._allow is None or name.startswith("butfor.") or sorts.is_needed(name[: sorts.LONGEST_NAME]):
            return False
        return not self._allow.fullmatch(name.encode())

    def _rule(self, name: str, kind: str, has_own_values: bool) -> AttributeRule:
        short = name[: sorts.LONGEST_NAME]
        is_needed, sort = sorts.is_needed(short), sorts.sort_of(short, kind, has_own_values)
        unclaimed = name.replace(CLAIMED_PREFIX, "butfor.").encode()
        is_fixed = is_needed and _is_fixed(unclaimed)
        budget = budgets.ATTRIBUTE + name
        return AttributeRule(
            sort,
            is_needed,
            is_fixed,
            has_plain_name=self.scrubber.scrub(name, "", Pass()) == name,
            is_frame=sorts.is_frame(short),
            is_dropped=name.startswith(PREFIX) or (not is_needed and self.is_dropped(name)),
            is_unlisted=sort in (None, "other") and self.is_unlisted(name),
            is_pseudonymised=not is_fixed and (name in self._other_names or self._is_listed(unclaimed)),
            budget=budget if budget in self.budgets and not is_needed else "",
        )

    def rule(self, name: str, kind: str = "other", has_own_values: bool = False) -> AttributeRule:
        rule = self._cached_rule if len(name) <= sorts.LONGEST_NAME else self._rule
        return rule(name, kind, has_own_values)


def _some(names: list[str]) -> str:
    more = len(names) - _NAMED_IN_A_WARNING
    return ", ".join(names[:_NAMED_IN_A_WARNING]) + (f" and {more} more" if more > 0 else "")


def warnings_about(policy: Policy) -> list[str]:
    """Where a policy will do less than it says, or costs something that its author may not expect."""
    warnings, needed = [], "Butfor needs that for structure, cost or evidence"
    for glob in policy.attributes.drop:
        matches = glob_matcher([glob]).fullmatch
        if kept := [
            n
            for n in {glob: 0} | dict.fromkeys(sorts.NEEDED_EXAMPLES)
            if matches(n.encode()) and sorts.is_needed(n)
        ]:
            warnings.append(
                f"Dropping {glob} leaves {_some(kept)}: {needed}. An id can be pseudonymised instead."
            )
    for glob in policy.attributes.pseudonymise:
        matches = glob_matcher([glob]).fullmatch
        if kept := [n for n in sorts.NEEDED_EXAMPLES if matches(n.encode()) and _is_fixed(n.encode())]:
            warnings.append(f"Pseudonymising {glob} leaves {_some(kept)}: {needed}.")
    warnings += [
        f"The budget for {name} is not applied: {needed}."
        for name in policy.budgets.attributes
        if sorts.is_needed(name)
    ]
    if policy.keeps("messages") == "store" and any(
        policy.keeps(s) != "store" for s in ("documents", "memory", "tool_results")
    ):
        warnings.append(
            "Messages are stored, so a document, memory or tool result that is pasted into a prompt, or "
            "that a reply repeats, is stored with them."
        )
    if policy.keeps("tool_arguments") == "store" and policy.keeps("action_arguments") != "store":
        warnings.append(
            "Tool arguments are stored, so a tool that wraps an action still shows its arguments."
        )
    if policy.personal_data.phone != "keep" and not policy.personal_data.phone_region:
        warnings.append(
            "With no region, a phone number without a country code is found only where it is called one, "
            "and gets another pseudonym than the same number with its code."
        )
    return warnings
