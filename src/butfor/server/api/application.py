"""All HTTP routes as one application. It serves once `state.services` is set."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from butfor.server.api import (
    access_log,
    account,
    alert_destinations,
    alerts,
    backups,
    blast_radius,
    calibration,
    capture,
    dashboards,
    datasets,
    doctor,
    drills,
    erasures,
    evaluators,
    experiments,
    exports,
    feedback,
    forwarding,
    guardrail_trials,
    guardrails,
    health,
    imports,
    incidents,
    issuers,
    judges,
    ledger,
    manifests,
    memory,
    metrics,
    observations,
    otlp_http,
    people,
    playground,
    preferences,
    progress,
    projects,
    prompt_usage,
    prompts,
    reconciliation,
    registry,
    remapping,
    replays,
    retention,
    rules,
    runs,
    safety_cases,
    sampling,
    scores,
    sign_in,
    sign_in_provider,
    status,
    traces,
    trajectories,
    what_changed,
)
from butfor.server.api.guard import Guard
from butfor.server.api.pages import Pages
from butfor.server.api.problems import Problem, answer_errors_as_problems
from butfor.server.api.watch import Watch

API = "/api/v1"

_PROBLEMS: dict[int | str, dict[str, Any]] = {"default": {"model": Problem, "description": "A problem"}}


def create_application() -> FastAPI:
    app = FastAPI(
        title="Butfor",
        version=version("butfor"),
        openapi_url=f"{API}/openapi.json",
        docs_url=None,  # those pages load their scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.router.routes.extend(otlp_http.routes)
    app.include_router(health.router)
    for feature in (
        runs,
        traces,
        progress,
        memory,
        incidents,
        blast_radius,
        what_changed,
        drills,
        observations,
        reconciliation,
        preferences,
        imports,
        status,
        backups,
        projects,
        access_log,
        sign_in,
        sign_in_provider,
        account,
        people,
        issuers,
        capture,
        retention,
        sampling,
        erasures,
        ledger,
        trajectories,
        evaluators,
        rules,
        scores,
        judges,
        calibration,
        feedback,
        replays,
        datasets,
        experiments,
        prompt_usage,
        prompts,
        playground,
        manifests,
        registry,
        guardrail_trials,
        guardrails,
        safety_cases,
        alerts,
        alert_destinations,
        doctor,
        forwarding,
        remapping,
        metrics,
        dashboards,
        exports,
    ):
        app.include_router(feature.router, prefix=API, responses=_PROBLEMS)
    app.router.default = Pages()
    app.add_middleware(Guard)
    app.add_middleware(Watch)
    answer_errors_as_problems(app)
    return app
