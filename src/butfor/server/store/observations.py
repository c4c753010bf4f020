"""What sources of truth held. Observations are rows beside the spans, so that search covers their records."""

import zlib
from collections.abc import Collection
from dataclasses import replace

from msgspec import Raw, convert, json

from butfor.server.model.scope import Scope
from butfor.server.model.task import Observation
from butfor.server.store.engine import Engine
from butfor.server.store.query import Query
from butfor.server.store.rows import IS_OBSERVATION, IS_SPAN, id_token
from butfor.server.store.words import words_beyond_ascii


def call_tag(trace_id: str) -> str:
    """The id under which the observations of a trace's stock tools are found."""
    return f"\x01call:{trace_id}"


def observation_row(scope: Scope, observation: Observation) -> bytes:
    """A row for the writer, in the order of `rows.COLUMNS`."""
    records = json.encode(observation.records)
    envelope = json.encode(replace(observation, records=[]))
    ids = [id_token(observation.action_id), *(call_tag(call.trace_id) for call in observation.calls[:1])]
    row: tuple[object, ...] = (
        *(scope.project, "", scope.key_id, 0),
        *("observation", "", "", zlib.crc32(envelope, zlib.crc32(records)), observation.tenant, ""),
        *("evidence", observation.observed_ns, observation.source),
        *(ids, [], "", Raw(envelope), ""),
        *("", "", "", Raw(records), "", words_beyond_ascii(records)),
    )
    return json.encode(row)[1:]


def _of_tenant(query: Query, tenant: str, ids: Collection[str]) -> str:
    """An observation that states no tenant is a tenant's when no other span than its own has the action."""
    if not tenant:
        return "1"
    own, carriers = query.text(tenant), query.spans(query.carries(map(id_token, ids)), IS_SPAN)
    own_alone = f"SELECT arrayJoin(ids) AS id {carriers} GROUP BY id HAVING min(tenant = {own})"
    return f"tenant = {own} OR (tenant = '' AND ids[1] IN ({own_alone}))"


class ObservationStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def of_actions(self, scope: Scope, action_ids: Collection[str]) -> list[Observation]:
        """In order of arrival, each once."""
        found = self._with_ids(scope, action_ids)
        return [observation for observation in found if observation.action_id in action_ids]

    def of_actions_and_calls(
        self, scope: Scope, action_ids: Collection[str], trace_ids: Collection[str]
    ) -> list[Observation]:
        """Also those of stock tools whose first call is in one of the traces."""
        found = self._with_ids(scope, [*action_ids, *map(call_tag, trace_ids)])
        return [o for o in found if o.calls or o.action_id in action_ids]

    def _with_ids(self, scope: Scope, ids: Collection[str]) -> list[Observation]:
        if not ids:
            return []
        query = Query(self._engine, scope.with_every_tenant())
        has_id = query.carries(map(id_token, ids))
        source = query.spans(has_id, IS_OBSERVATION, _of_tenant(query, scope.tenant, ids))
        found = dict.fromkeys(
            map(tuple, query.rows(f"SELECT envelope, content {source} ORDER BY received_ns"))
        )
        return [
            convert(json.decode(envelope) | {"records": json.decode(records)}, Observation)
            for envelope, records in found
        ]
