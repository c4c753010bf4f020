"""How evidence decides a claim."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

from butfor.server.analysis.wording import capitalized, listed
from butfor.server.guardrails.figures import Figure
from butfor.server.safety.model import ClaimState, SafetyClaim

MOST_CITED = 3  # under a claim, of a list that the report has whole


@dataclass(frozen=True, slots=True)
class Doubt:
    """A part of a claim that the evidence does not reach."""

    clause: str
    figure: Figure | None = None

    @property
    def stands(self) -> bool:
        return self.figure is None or self.figure.count > 0


def present(figures: Iterable[Figure | None]) -> list[Figure]:
    return [figure for figure in figures if figure and figure.count]


def _all_of(clauses: Sequence[str]) -> str:
    """`listed` would cut them short, and a doubt with no figure shows nowhere else."""
    return " and ".join(filter(None, (", ".join(clauses[:-1]), clauses[-1])))


def only_in_part(clauses: Sequence[str]) -> str:
    return f"Nothing contradicts it, but {_all_of(clauses)}."


def weigh(
    id: str,
    statement: str,
    *,
    support: Sequence[Figure],
    against: Sequence[Figure] = (),
    doubts: Sequence[Doubt],
    if_supported: str,
    if_unsupported: str,
    if_contradicted: str = "",
) -> SafetyClaim:
    """One fact against a claim contradicts it. With no fact for it, it is unsupported."""
    standing = [doubt for doubt in doubts if doubt.stands]
    clauses = list(dict.fromkeys(doubt.clause for doubt in standing))
    state: ClaimState
    if present(against):
        state, reason = "contradicted", if_contradicted
    elif not present(support):
        state, reason = (
            "unsupported",
            f"{if_unsupported} {capitalized(_all_of(clauses))}." if clauses else if_unsupported,
        )
    elif standing:
        state, reason = "partial", only_in_part(clauses)
    else:
        state, reason = "supported", if_supported
    evidence = present([*against, *support, *(doubt.figure for doubt in standing)])
    return SafetyClaim(id, statement, state, reason, evidence)


def summary(claims: Sequence[SafetyClaim]) -> str:
    words = {"partial": "partly supported"}
    counts = {state: sum(claim.state == state for claim in claims) for state in get_args(ClaimState)}
    first, *others = [(count, words.get(state, state)) for state, count in counts.items() if count]
    parts = [
        f"{first[0]} {'is' if first[0] == 1 else 'are'} {first[1]}",
        *(f"{n} {said}" for n, said in others),
    ]
    return f"Of {len(claims)} claims, {listed(parts)}."
