"""Which requests go into the access log, and when. A route is logged unless it is named here."""

import logging
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import replace

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from butfor.server.access.log import MAX_REFUSALS_A_MINUTE, REPEAT_SECONDS, Act, EntryType, fingerprint
from butfor.server.api.acts import describe, question
from butfor.server.api.reading import is_reading
from butfor.server.api.services import Services
from butfor.server.model.scope import Right, Scope
from butfor.server.store.errors import StoreUnavailableError

logger = logging.getLogger(__name__)

# Reads whose replies never hold content.
WITHOUT_CONTENT = frozenset(
    (
        *("get_me", "get_stats", "get_status", "get_reconcilers", "get_overview", "list_filter_fields"),
        *("list_prices", "list_tools", "list_projects", "list_keys", "list_imported_starts"),
        *("list_issuers", "list_members", "list_people", "list_invitations", "list_sign_ins"),
        "list_backups",
        *("get_retention", "preview_retention", "get_erasure", "list_capture_policies", "get_capture_policy"),
        *("get_ledger", "get_ledger_key", "get_checkpoint", "get_consistency", "get_audit"),
        *("list_alert_destinations", "list_deliveries"),
        *("get_feedback_summary", "summarise_scores", "list_metrics", "get_metric", "query_metrics"),
        *("draw_charts", "list_dashboards", "get_dashboard", "list_saved_filters"),
        *("list_judge_models", "list_ready_rubrics", "get_judge_spend"),
        "get_run_sampling",
        *("list_used_prompts", "get_prompt_usage", "get_prompt_monitor", "list_guardrail_types"),
        "get_remapping",
    )
)
# These add to the record, as an export of spans does. The ledger seals what they bring.
ADDING_EVIDENCE = frozenset(("post_observation", "report_lookups", "ingest_feedback"))
# A reconciler asks for work all day, and is handed values from the content.
_POLLED_FOR_WORK = frozenset(("claim_lookups",))
_POLLING_SECONDS = 3600
_TOO_MANY = f"Over {MAX_REFUSALS_A_MINUTE} requests were refused in a minute. This stands for the rest."


def _entry_type(request: Request, scope: Scope, rights: Collection[Right]) -> EntryType | None:
    name = request.scope["route"].name
    if name in WITHOUT_CONTENT or name in ADDING_EVIDENCE:
        return None
    if "export" in rights:
        return "export"
    if name in _POLLED_FOR_WORK:
        return "read"
    if is_reading(request.scope):
        return "read" if scope.may("content") or "audit" in rights else None
    return "change"


def note_made(request: Request, made_id: str) -> None:
    """For a route that makes something, so that its entry can name it."""
    request.state.made = made_id


def note_result(request: Request, **facts: int | None) -> None:
    """For a change whose request does not say all that it does, such as a rollback."""
    request.state.result = facts


def _where_logged(request: Request, services: Services, scope: Scope) -> Scope:
    """What the server's admin does to a project is that project's business."""
    named = request.path_params.get("project_id")
    if scope.manages_server and any(project.id == named for project in services.access.projects.all()):
        return replace(scope, project=str(named))
    return scope


async def _fingerprint(request: Request, scope: Scope, type: EntryType) -> bytes:
    route = request.scope["route"]
    return fingerprint(scope, type, route.name, question(request), route.body_field and await request.body())


async def _log_read(request: Request, services: Services, scope: Scope) -> None:
    log = services.access.log
    if not log.is_repeat(same := await _fingerprint(request, scope, "read")):
        act = await describe(request, services.stores.subjects, scope, "read")
        seconds = _POLLING_SECONDS if act.action in _POLLED_FOR_WORK else REPEAT_SECONDS
        await run_in_threadpool(log.add_with_repeats, scope, "read", act, same, seconds)


async def log_refusal(request: Request, services: Services, scope: Scope, reason: str) -> None:
    log = services.access.log
    if log.is_repeat(same := await _fingerprint(request, scope, "refusal")):
        return
    if not log.has_room_for_refusal(scope):
        await log_refused_key(services, scope, request.scope["route"].name, _TOO_MANY, REPEAT_SECONDS)
        return
    act = await describe(request, services.stores.subjects, scope, "refusal")
    act = replace(act, details={**act.details, "refused": reason})
    await run_in_threadpool(log.add_with_repeats, scope, "refusal", act, same)


async def log_refused_key(
    services: Services, scope: Scope, action: str, reason: str, seconds: int = _POLLING_SECONDS
) -> None:
    """A program with the wrong key goes on asking all day, so one entry stands for all that it asks."""
    log = services.access.log
    if not log.is_repeat(same := fingerprint(scope, "refusal", action, reason)):
        act = Act(action, details={"refused": reason})
        await run_in_threadpool(log.add_with_repeats, scope, "refusal", act, same, seconds)


@asynccontextmanager
async def _logged_change(request: Request, services: Services, scope: Scope) -> AsyncIterator[None]:
    """The entry comes first, so that not even a crash leaves a change without one."""
    log, is_done = services.access.log, False
    act = await describe(request, services.stores.subjects, scope, "change")
    sequence = await run_in_threadpool(log.add, scope, "change", act)
    try:
        yield
        is_done = True
    finally:
        try:
            made, result = getattr(request.state, "made", ""), getattr(request.state, "result", {})
            await run_in_threadpool(log.add_outcome, scope, sequence, is_done, made, result)
        except StoreUnavailableError as error:
            logger.warning("The access log does not say how entry %d ended. %s.", sequence, error)


@asynccontextmanager
async def logged(
    request: Request, services: Services, scope: Scope, rights: Collection[Right]
) -> AsyncIterator[None]:
    """Around a route. If the entry cannot be written, this raises and the route's reply is not sent."""
    type = _entry_type(request, scope, rights)
    if type == "change":
        async with _logged_change(request, services, _where_logged(request, services, scope)):
            yield
        return
    yield
    try:
        if type == "read":
            await _log_read(request, services, scope)
        elif type == "export":
            act = await describe(request, services.stores.subjects, scope, type)
            await run_in_threadpool(services.access.log.add, scope, type, act)
    except StoreUnavailableError as error:
        if not services.gate.is_open:
            raise
        # An open server's entries name nobody, so they are not worth a reader's answer.
        logger.warning("The access log lacks a read. %s.", error)
