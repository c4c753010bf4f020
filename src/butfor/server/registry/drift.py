"""The runs of a release against its manifests."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from butfor.server.analysis.drift import labels, rules
from butfor.server.analysis.drift.labels import Period
from butfor.server.analysis.drift.rules import Departure, Labels
from butfor.server.model.makeup import DIGEST
from butfor.server.model.manifest import Drift, Manifest
from butfor.server.registry.release_runs import ReleaseRuns
from butfor.server.store.makeups import USED, VERSION
from butfor.server.store.manifests import Seen

MOST_DRIFT = 100
MOST_OF_A_PART = 5

_MOST_PERIODS = 20  # which a filter has room for


class Term(NamedTuple):
    manifest: Manifest
    period: Period


def _suspected(manifest: Manifest, seen: list[Seen]) -> Iterator[Departure]:
    for name, guardrail in manifest.guardrails.items():
        if guardrail.required:
            yield Departure("guardrail_absent", "guardrail", name, tuple(guardrail.tools))
    for part, fact, value in seen:
        part_type, _, name = part.partition(".")
        departure = None
        if fact == USED and rules.is_undeclared(manifest, part_type, name):
            departure = Departure("undeclared", part_type, name)
        elif fact in (VERSION, DIGEST):
            departure = rules.other_version(manifest, part_type, name, value, fact == DIGEST)
        elif (part_type, fact) == ("guardrail", "mode"):
            departure = rules.other_mode(manifest, name, value)
        if departure:
            yield departure


def _periods(runs: ReleaseRuns, terms: Sequence[Term], moves: Labels) -> dict[Departure, list[Period]]:
    """In which a run that shows the departure has drifted."""
    found: dict[Departure, list[Period]] = defaultdict(list)
    for manifest, period in terms:
        for departure in dict.fromkeys(_suspected(manifest, runs.seen(period))):
            histories, version = rules.labels_among(departure, moves), departure.seen or ""
            excused = [
                one for history in histories for one in labels.allowed(history, version, labels.grace_ns())
            ]
            found[departure] += labels.outside(period, excused)
    return {departure: joined(periods) for departure, periods in found.items() if periods}


def joined(periods: Sequence[Period]) -> list[Period]:
    """Those that touch become one. Of more than a filter can hold, the latest are kept."""
    everything = Period(0, labels.NEVER_NS)
    return labels.outside(everything, labels.outside(everything, list(periods)))[-_MOST_PERIODS:]


def drift_of(runs: ReleaseRuns, terms: Sequence[Term], moves: Labels) -> tuple[list[Drift], bool]:
    """Guardrails first, then by how many runs. Also whether there may be more."""
    found: list[Drift] = []
    listed: Counter[str] = Counter()
    is_cut = False
    for departure, periods in _periods(runs, terms, moves).items():
        if len(found) == MOST_DRIFT or listed[departure.part] == MOST_OF_A_PART:
            is_cut = True
        elif count := runs.count(text := runs.filter(departure, periods)):
            listed[departure.part] += 1
            facts = departure.kind, departure.type, departure.name, list(departure.declared), departure.seen
            found.append(Drift(*facts, count, text, departure.summary))
    return sorted(found, key=lambda drift: (drift.type != "guardrail", -drift.runs)), is_cut
