"""The dashboard that every project has."""

from dataclasses import replace

from butfor.server.dashboards.model import Chart, Dashboard

_NOT_AS_EXPECTED = "write.state in (duplicated, mismatch, absent, unverified)"

_SECTIONS = {
    "": (
        Chart(("runs",), "Runs", style="number"),
        Chart(("failure_rate",), "Failure rate", style="number"),
        Chart(("run_latency",), "Run latency", style="number"),
        Chart(("tokens",), "Tokens", style="number"),
        Chart(("cost",), "Cost", style="number"),
        Chart(("pass_rate",), "Pass rate", style="number"),
    ),
    "Volume and errors": (
        Chart(("runs",), "Runs", split="workflow"),
        Chart(("error_rate",), "Error rate"),
        Chart(("failed_runs",), "Failed runs", split="workflow"),
    ),
    "Latency": (
        Chart(("run_latency",), "Run latency"),
        Chart(("model_latency",), "Model latency", split="model"),
        Chart(("time_to_first_token",), "Time to first token"),
    ),
    "Tokens and cost": (
        Chart(("input_tokens", "output_tokens"), "Tokens", style="bars"),
        Chart(("cost",), "Cost", split="model"),
        Chart(("cost_per_run",), "Cost per run"),
    ),
    "Tools": (
        Chart(("tool_failures",), "Tool failures", split="tool"),
        Chart(("tool_retries",), "Tool retries", split="tool"),
        Chart(("tool_latency",), "Tool latency", split="tool"),
    ),
    "Decisions": (
        Chart(("denials",), "Denials", split="workflow"),
        Chart(("escalations",), "Escalations", split="workflow"),
        Chart(("guardrail_hits",), "Guardrail hits", split="guardrail"),
    ),
    "Writes": (
        Chart(("final_states",), "Final states", split="final_state"),
        Chart(("final_states",), "Writes not confirmed", split="workflow", filter=_NOT_AS_EXPECTED),
    ),
    "Scores and feedback": (
        Chart(("pass_rate",), "Pass rate", split="evaluator"),
        Chart(("mean_score",), "Mean score", split="evaluator"),
        Chart(("ratings",), "Ratings", split="sentiment"),
        Chart(("bad_rating_rate",), "Bad ratings"),
    ),
}

OVERVIEW = Dashboard(
    id="overview",
    name="Overview",
    charts=[replace(chart, section=section) for section, charts in _SECTIONS.items() for chart in charts],
    shared=True,
    may_change=False,
    revision=0,
    saved_at=None,
)
