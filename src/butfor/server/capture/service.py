"""Each project's capture policy, and what follows from it."""

import secrets
import time
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from butfor.redaction import redact_text
from butfor.server.capture.arrivals import Arrivals
from butfor.server.capture.budgets import Admissions, BudgetStore, BudgetUse
from butfor.server.capture.door import Door
from butfor.server.capture.inspection import Inspector, Tally
from butfor.server.capture.intake import Intake
from butfor.server.capture.kept import Keepsake, Kept, KeptValues
from butfor.server.capture.lookups import needs_of
from butfor.server.capture.policy import Policy
from butfor.server.capture.report import CaptureReport, report_of
from butfor.server.capture.review import Reviews
from butfor.server.capture.rules import Rules
from butfor.server.capture.scrubbing import Keyring, Pass, Scrubber
from butfor.server.capture.shared_budgets import SharedBudgets
from butfor.server.capture.spellings import Speller
from butfor.server.capture.versions import PolicyVersion, PolicyVersions
from butfor.server.model.scope import Scope
from butfor.server.store import tables
from butfor.server.store.by_project import ByProject
from butfor.server.store.stores import Stores

_EXPIRE_EVERY_SECONDS = 30


class _InForce:
    """What is worked out from a project's policies, until it saves another."""

    def __init__(self, keyring: Keyring, versions: Sequence[PolicyVersion]) -> None:
        self.keyring, self.versions = keyring, versions
        self.is_idle = versions[-1].policy.changes_nothing

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.keyring, self.versions[-1].policy, self.versions[-1].version)

    @cached_property
    def masking_rules(self) -> Rules:
        return Rules(self.keyring, self.versions[-1].policy.masking_all(), self.versions[-1].version)

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.keyring, self.versions)

    @cached_property
    def inspector(self) -> Inspector:
        return Inspector(Scrubber.masking_all(self.keyring, self.versions[-1].policy))


class Capture:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._secret = stores.records.installation_key("pseudonyms").secret
        self.versions = PolicyVersions(stores.records)
        self.budgets = (BudgetStore if stores.peers.is_alone else SharedBudgets)(stores.records)
        self.kept = KeptValues(stores.records)
        self._known: dict[str, _InForce] = {}
        self._reviews = Reviews(stores.records, lambda scope: self._in_force(scope).inspector)
        self._declared = ByProject(stores.peers, tables.reconcilers, self._declarations)
        self._expired_at: dict[str, float] = {}

    def _in_force(self, scope: Scope) -> _InForce:
        versions, known = self.versions.all(scope), self._known.get(scope.project)
        if known is None or len(known.versions) != len(versions):
            known = self._known[scope.project] = _InForce(Keyring(self._secret, scope.project), versions)
        return known

    def _has_had_a_policy(self, scope: Scope) -> bool:
        return len(self.versions.all(scope)) > 1

    def arrivals(self, scope: Scope) -> Arrivals:
        """Nobody reviews those of a drill's sandbox."""
        is_real = self._reviews.has(scope) or scope.project in self._stores.records.project_ids()
        return self._reviews.of(scope).arrivals if is_real else Arrivals()

    def intake(self, scope: Scope) -> Intake | None:
        """For one request. None where the policy changes nothing."""
        if (in_force := self._in_force(scope)).is_idle:
            return None

        def save(keepsakes: list[Keepsake]) -> None:
            self.kept.keep(scope, keepsakes)
            self.budgets.save(scope)

        rules, declarations = in_force.rules, self._declared.of(scope)
        return Intake(
            Door(rules, self.budgets.of(scope)), needs_of(declarations, rules.compares_on_arrival), save
        )

    def masking_door(self, scope: Scope) -> Door:
        """For stored records that leave the server without their personal data."""
        return Door(self._in_force(scope).masking_rules, Admissions({}))

    def _declarations(self, scope: Scope) -> tuple[str, ...]:
        return tuple(one.declaration for one in self._stores.reconcilers.all(scope))

    def note_reconcilers(self, scope: Scope) -> None:
        """After any change to them: they say which values are to be kept."""
        self._declared.forget(scope)
        self._declared.of(scope)  # so that ingest does not have to

    def kept_of(self, scope: Scope, trace_ids: Collection[str]) -> Kept:
        if not self._has_had_a_policy(scope):
            return Kept()
        kept = self.kept.of_traces(scope, trace_ids)
        kept.compares_on_arrival = self._in_force(scope).rules.compares_on_arrival
        return kept

    def scrubbed(self, scope: Scope, text: str) -> str:
        """For a text that is stored outside the record, such as a reconciler's last error."""
        in_force = self._in_force(scope)
        return text if in_force.is_idle else str(in_force.rules.scrubber.scrub(text, "", Pass()))

    def stored_spellings(self, scope: Scope, text: str) -> list[str]:
        """The text itself, then each other form in which any of the project's policies may have stored it."""
        return self._in_force(scope).speller.spellings(text) if self._has_had_a_policy(scope) else [text]

    def forget_values(self, scope: Scope, values: Sequence[str]) -> None:
        """Remove whatever is kept of these values, given as they were sent or as they are stored."""
        spelt = {spelling for value in values if value for spelling in self.stored_spellings(scope, value)}
        if not spelt:
            return
        in_force, budgets = self._in_force(scope), self.budgets.names(scope)
        self._reviews.gather(scope, lambda tally: tally.forget(spelt))
        self.kept.forget(scope, spelt, in_force.speller.spellings)
        encoded = [text.encode(errors="replace") for text in spelt]
        self.budgets.forget(scope, {in_force.keyring.mark(one, text) for one in budgets for text in encoded})

    def forget_traces(self, scope: Scope, trace_ids: Collection[str]) -> None:
        self.kept.forget_traces(scope, trace_ids)
        self._reviews.gather(scope, lambda tally: tally.forget_traces(set(trace_ids)))

    def budget_use(self, scope: Scope) -> list[BudgetUse]:
        return self.budgets.use(scope, self._in_force(scope).rules.budgets)

    def report(self, scope: Scope) -> CaptureReport:
        self._reviews.gather(scope)
        return report_of(self._reviews.of(scope).tally(), self._in_force(scope).rules)

    def restart_report(self, scope: Scope) -> None:
        self._reviews.gather(scope, Tally.clear)

    def work(self, scope: Scope) -> Iterator[None]:
        """A job of every process, since each holds a sample of its own arrivals."""
        if self._reviews.has(scope) and (review := self._reviews.of(scope)).has_work:
            yield from review.work()
        is_due = time.monotonic() > self._expired_at.get(scope.project, 0) + _EXPIRE_EVERY_SECONDS
        if (
            is_due
            and self._has_had_a_policy(scope)
            and self._stores.peers.is_mine(f"kept values {scope.project}")
        ):
            self._expired_at[scope.project] = time.monotonic()
            self.kept.expire(scope, time.time_ns())
            yield


def try_out(policy: Policy, text: str) -> tuple[Any, list[str]]:
    """The text as it would be stored, and the kinds found in it. The key is new, or this would unmask ids."""
    walk = Pass()
    stored = Scrubber.of(Keyring(secrets.token_bytes(32), ""), policy).scrub(redact_text(text), "", walk)
    return stored, sorted({kind for kind, _ in walk.found})
