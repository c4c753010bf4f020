"""The versions and attributes that set the failing runs of a selection apart."""

import math
from collections.abc import Iterator
from dataclasses import replace

from butfor.server.analysis.proportions import Count, difference_interval, interval, log_chance
from butfor.server.analysis.separation import (
    FALSE_ALARM_CHANCE,
    Split,
    beyond_chance,
    rest,
    set_apart,
    splits,
    within_workflows,
)
from butfor.server.analysis.wording import counted
from butfor.server.investigation.errors import BadQuestionError, FilterError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.run_lists import RunLists, Selection
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.model.filter import AllOf, AnyOf, Condition, Filter, Not, quoted
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.model.traits import Tally
from butfor.server.model.what_changed import Factor, Rate, Trait, WhatChanged
from butfor.server.store.run_traits import Population, RunTraits
from butfor.server.store.sampled_out import SampledOut

FAILING = "status = error or review = bad or cause != none"
MAX_CANDIDATES = 5000
MAX_FACTORS = 30
MAX_WORKFLOWS = 100
MAX_SCANNED_SPANS = 500_000

_USUAL_LAG_SECONDS = 30


def _condition(trait: Trait) -> str:
    return f"{quoted(trait.field)} {'=' if trait.present else '!='} {quoted(trait.value)}"


def _fields(chosen: Filter) -> Iterator[str]:
    match chosen:
        case AllOf(parts) | AnyOf(parts):
            yield from (name for part in parts for name in _fields(part))
        case Not(part):
            yield from _fields(part)
        case Condition(field=field, member=member) if field.type != "list":
            yield field.name + member


def _sample(tally: Tally) -> tuple[float, int]:
    return tally.failed_runs / tally.runs, tally.tasks


def _rate(tally: Tally) -> Rate:
    return Rate(tally.runs, tally.failed_runs, *interval(*_sample(tally)))


def _factor(split: Split, whole: Tally, selected: str, failing: str) -> Factor:
    having, others = split.tally, rest(split.tally, whole)
    condition = _condition(split.traits[0])
    runs = f"({selected}) and {condition}" if selected else condition
    low, high = difference_interval(_sample(having), _sample(others))
    return Factor(
        traits=split.traits,
        condition=condition,
        filter=runs,
        failed_filter=f"{runs} and ({failing})",
        having=_rate(having),
        others=_rate(others),
        difference=_sample(having)[0] - _sample(others)[0],
        difference_low=low,
        difference_high=high,
        p_value=math.exp(split.log_p),
        first_at=None if split.first_ns is None else moment(split.first_ns),
        explained_by=[_condition(other.traits[0]) for other in split.explained_by],
    )


def _summary(whole: Tally, factors: list[Factor], candidates: int) -> str:
    if not whole.runs:
        return "No run matches."
    if whole.failed_runs in (0, whole.runs):
        return f"{'Every' if whole.failed_runs else 'No'} run failed, so there is nothing to compare."
    if factors:
        having, others = factors[0].having, factors[0].others
        return (
            f"With {factors[0].condition}, {having.failed:,} of {having.runs:,} runs failed, "
            f"against {others.failed:,} of the other {others.runs:,}."
        )
    if not candidates:
        return "The runs do not differ in any version or attribute that several of them share."
    failed, tasks = Count(whole.failed_tasks, whole.failed_tasks), Count(whole.tasks, whole.failed_tasks)
    if whole.failed_tasks == 1 or log_chance(failed, tasks) > math.log(FALSE_ALARM_CHANCE / candidates):
        return "There are too few runs to tell a difference from chance. Compare single runs instead."
    return "No version or attribute sets the failing runs apart by more than chance would."


class Changes:
    def __init__(
        self,
        store: RunTraits,
        index: RunIndex,
        verdicts: VerdictIndex,
        lists: RunLists,
        sampled_out: SampledOut,
    ) -> None:
        self._sampled_out = sampled_out
        self._verdicts = verdicts
        self._store = store
        self._index = index
        self._lists = lists

    def what_changed(self, scope: Scope, selection: Selection, failing: str) -> WhatChanged:
        failing = failing.strip() or FAILING
        population = self._population(scope, selection, failing)
        notes = []
        if lag_seconds := self._index.catch_up(scope):
            notes.append(f"Spans that arrived in the last {lag_seconds:,.0f} s are not counted yet.")
        if (lag_seconds := self._verdicts.lag_seconds(scope)) > _USUAL_LAG_SECONDS:
            notes.append(f"Runs that arrived in the last {lag_seconds:,.0f} s may not have their cause yet.")
        if dropped := self._sampled_out.among(scope, population.chosen):
            notes.append(
                f"Sampling has dropped {counted(dropped, 'ordinary run')} of this selection and kept "
                "every failure. So the shares that fail are too high, the more so where more was dropped, "
                "and that alone can look like a difference. Select runs within the grace period, or see "
                "the dashboards' rates."
            )
        whole, spans = self._store.whole(scope, population)
        candidates: list[Split] = []
        if 0 < whole.failed_runs < whole.runs:
            is_small = spans <= MAX_SCANNED_SPANS
            has_digests = is_small and not self._index.makeups.catch_up(scope)
            population = replace(population, with_attributes=is_small, with_digests=has_digests)
            if is_small and not has_digests:
                notes.append(
                    "The digests of prompts and tool schemas are not all known yet, and were left out."
                )
            if not population.with_attributes:
                notes.append(
                    f"Span attributes are compared only up to {MAX_SCANNED_SPANS:,} spans. Select fewer."
                )
            whole, groups = self._store.groups(scope, population, MAX_CANDIDATES + 1)
            if len(groups) > MAX_CANDIDATES:
                notes.append(f"Only the {MAX_CANDIDATES:,} most common values were compared.")
            candidates = splits(groups[:MAX_CANDIDATES], whole)
        found = beyond_chance(candidates, whole)
        if len(found) > MAX_FACTORS:
            notes.append(f"Of {len(found):,} differences, only the strongest {MAX_FACTORS} were looked into.")
        workflows = [split for split in candidates if split.is_workflow][:MAX_WORKFLOWS]
        found = self._set_apart(scope, population, found[:MAX_FACTORS], workflows)
        factors = [_factor(split, whole, selection.filter.strip(), failing) for split in found]
        summary = _summary(whole, factors, len(candidates))
        return WhatChanged(summary, failing, whole.runs, whole.failed_runs, len(candidates), factors, notes)

    def _population(self, scope: Scope, selection: Selection, failing: str) -> Population:
        chosen = self._lists.filter(scope, selection)
        try:
            # That runs fail with the value which defines failing is no news.
            left_out = set(_fields(parse_filter(failing)))
        except FilterError as error:
            raise BadQuestionError(f"In the filter for failing runs: {error}") from None
        return Population(chosen, self._lists.filter(scope, Selection(failing)), left_out=left_out)

    def _set_apart(
        self, scope: Scope, population: Population, found: list[Split], workflows: list[Split]
    ) -> list[Split]:
        if len(found) < (1 if workflows else 2):
            return found
        among = [(split.traits[0].field, split.traits[0].value) for split in found + workflows]
        population = replace(population, with_attributes=any(name.startswith("attr.") for name, _ in among))
        combinations = self._store.combinations(scope, population, among)
        return set_apart(within_workflows(found, combinations) if workflows else found, combinations)
