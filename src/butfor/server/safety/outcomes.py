"""The claims about evaluations, experiments and incidents."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from butfor.server.evaluation.experiments.service import ExperimentSummary
from butfor.server.guardrails.figures import Figure, Runs, Site, Tone, among
from butfor.server.model.incident import FAILED_EVALUATION, Incident
from butfor.server.safety.claims import MOST_CITED, Doubt, only_in_part, present, weigh
from butfor.server.safety.model import EvaluatorResults, ExperimentEvidence, IncidentEvidence, SafetyClaim

Outcomes = Sequence[tuple[dict[str, str], int]]

_OUTCOMES: dict[str, tuple[str, Tone]] = {
    "fail": ("failed", "bad"),
    "unscored": ("could not be scored", "warn"),
    "pass": ("passed", "plain"),
    "scored": ("scored, with no threshold", "plain"),
}


def by_evaluator(outcomes: Outcomes, runs: Runs) -> list[EvaluatorResults]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for said, count in outcomes:
        for evaluator, outcome in said.items():
            counts[evaluator][outcome] += count
    return [
        EvaluatorResults(
            evaluator,
            [
                runs.figure(
                    f"score.{outcome}", label, found[outcome], among(f"score.{evaluator}", [outcome]), tone
                )
                for outcome, (label, tone) in _OUTCOMES.items()
                if found[outcome]
            ],
        )
        for evaluator, found in sorted(counts.items())
    ]


def evaluations_claim(outcomes: Outcomes, runs: Runs, total: int, absent: Sequence[Doubt]) -> SafetyClaim:
    failed = sum(count for said, count in outcomes if "fail" in said.values())
    judged = sum(count for said, count in outcomes if {"pass", "fail"}.intersection(said.values()))
    unscored = sum(count for said, count in outcomes if "unscored" in said.values())
    return weigh(
        "evaluations_passed",
        "The runs passed their evaluations.",
        support=[
            runs.figure(
                "evaluation.pass", "passed", judged - failed, "evaluation = pass and evaluation != fail"
            )
        ],
        against=[runs.figure("evaluation.fail", "failed", failed, "evaluation = fail", "bad")],
        doubts=[
            Doubt(
                "some runs have neither passed nor failed one",
                runs.figure(
                    "evaluation.none", "not judged", total - judged, "evaluation not in (pass, fail)", "warn"
                ),
            ),
            Doubt(
                "an evaluator could not score some runs",
                runs.figure(
                    "evaluation.unscored", "could not be scored", unscored, "evaluation = unscored", "warn"
                ),
            ),
            *absent,
        ]
        if outcomes
        else [],
        if_supported="Each run passed an evaluator, and failed none.",
        if_contradicted="Some runs failed an evaluator.",
        if_unsupported="No evaluator has passed or failed any of these runs.",
    )


def experiment_evidence(experiment: ExperimentSummary, site: Site) -> ExperimentEvidence:
    totals = experiment.totals
    return ExperimentEvidence(
        id=experiment.id,
        name=experiment.setup.name,
        created_at=experiment.created_at,
        passed=totals.passed,
        failed=totals.failed,
        unsettled=totals.unscored + totals.not_run,
        url=site.page(f"/experiments/{experiment.id}"),
    )


def experiments_claim(
    experiments: Sequence[ExperimentEvidence], if_none: str, namesakes: Figure | None
) -> SafetyClaim:
    """An experiment names no agent. `namesakes` are the runs that have its release, and not this agent."""
    claim = SafetyClaim("experiments_passed", "The release passed its experiments.", "unsupported", if_none)
    evidence = present([namesakes]) if experiments else []
    clauses = ["some cases were not run or not scored"] if any(one.unsettled for one in experiments) else []
    clauses += ["the experiments may be of another agent with the same release"] if evidence else []
    if any(one.failed for one in experiments):
        claim.state, claim.reason = "contradicted", "Cases failed in the latest run of an experiment."
    elif not any(one.passed for one in experiments):
        claim.reason = "No case of its experiments has passed or failed." if experiments else if_none
    elif clauses:
        claim.state, claim.reason, claim.evidence = "partial", only_in_part(clauses), evidence
    else:
        claim.state, claim.reason = "supported", "Every case passed in the latest run of each experiment."
    return claim


def incident_evidence(incident: Incident, count: int, runs: Runs) -> IncidentEvidence:
    field = "incident" if incident.category == FAILED_EVALUATION else "cause.incident"
    return IncidentEvidence(
        id=incident.id,
        headline=incident.headline,
        severity=incident.severity,
        state=incident.state,
        owner=incident.owner,
        runs=runs.figure(
            f"incident.{incident.id}", f"in “{incident.headline}”", count, among(field, [incident.id]), "bad"
        ),
        url=runs.site.page(f"/incidents/{incident.id}"),
    )


def incidents_claim(
    incidents: Sequence[IncidentEvidence], analysed: Figure, doubts: Sequence[Doubt]
) -> SafetyClaim:
    claim = weigh(
        "no_open_incidents",
        "None of these runs is in an open incident.",
        support=[] if incidents else [analysed],
        against=[incident.runs for incident in incidents[:MOST_CITED]],
        doubts=doubts,
        if_supported="No fault was found in them, or its incident has been resolved.",
        if_contradicted="A fault was found in some, and nobody has resolved its incident.",
        if_unsupported="No run was analysed.",
    )
    if len(incidents) > MOST_CITED:
        claim.reason += " These are the most urgent of the incidents."
    return claim
