"""The text behind a digest. None is kept, so it is read from the latest run that had it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from butfor.server.analysis.makeup.digests import plain_definition, schema_digest, system_prompt
from butfor.server.analysis.makeup.parts import ids_of, makeups
from butfor.server.investigation.makeup_index import MakeupIndex
from butfor.server.model.makeup import DIGEST
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.registry.inventory import Seen, unmatched
from butfor.server.store.makeups import Sighting

SAMPLES = 8  # of a text that varies

_MOST_TRACES = 200


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    span: SpanRef
    definition: dict[str, Any] | None = None  # of a tool


def sampled(seen: Seen) -> list[Sighting]:
    """An agent may have a fixed prompt beside one that varies, and the two have little in common."""
    return (unmatched(seen.sightings(DIGEST), seen.steady) or seen.steady)[:SAMPLES]


class Texts:
    def __init__(self, index: MakeupIndex, scope: Scope, wanted: Iterable[Sighting]) -> None:
        self._found: dict[tuple[str, str], Text] = {}
        wanted = list(wanted)
        digests = {one.value for one in wanted}
        trace_ids = list(islice(dict.fromkeys(one.trace_id for one in wanted), _MOST_TRACES))
        for trace, bodies in index.read(scope, trace_ids):
            for use in (use for makeup in makeups(trace, bodies) for use in makeup.parts):
                if (digest := use.facts.get(DIGEST, "")) not in digests:
                    continue
                if use.type == "prompt":
                    text = Text(system_prompt(bodies[use.span], ids_of(trace)), use.span)
                else:
                    offered = bodies[use.span].tool_definitions
                    plain = plain_definition(next(one for one in offered if schema_digest(one) == digest))
                    text = Text(
                        json.dumps(plain, indent=2, sort_keys=True, ensure_ascii=False), use.span, plain
                    )
                self._found[use.type, digest] = text

    def of(self, seen: Seen, sightings: Iterable[Sighting]) -> list[Text]:
        """Those that can still be read."""
        keys = ((seen.type, one.value) for one in sightings)
        return [self._found[key] for key in keys if key in self._found]
