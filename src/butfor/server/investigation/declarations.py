"""Reads what labels and manifests said when a task ran."""

from collections.abc import Iterable
from functools import cache, partial

from butfor.contract.prompts import LABEL_PREFIX
from butfor.server.model.manifest import Declared, LabelMoves, Manifest, in_force
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.model.time import moment
from butfor.server.store.manifests import ManifestStore
from butfor.server.store.prompt_labels import PromptLabels
from butfor.server.store.records import Records
from butfor.templates import label_fault

_MOST_LABELS = 1_000


def labels_named(manifest: Manifest) -> list[tuple[str, str]]:
    """By prompt, the versions that may be labels."""
    listed = (manifest.prompts or {}).items()
    return [(name, word) for name, allowed in listed for word in allowed if not label_fault(word)]


def moves_of(
    records: Records, scope: Scope, labels: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], LabelMoves]:
    wanted = list(dict.fromkeys(labels))[:_MOST_LABELS]
    return {
        (name, label): PromptLabels(records).history(scope, name, label).changes for name, label in wanted
    }


class Declarations:
    """It remembers what it has read."""

    def __init__(self, records: Records, scope: Scope) -> None:
        self._histories = cache(partial(ManifestStore(records).histories, scope))
        self._moves = cache(partial(moves_of, records, scope))

    def of(self, task: Task) -> Declared:
        spans = [node.span for trace in task.traces for node in trace.nodes]
        histories = self._histories(frozenset(("", *(span.release for span in spans))))
        manifests = {
            (trace.trace_id, *agent): declaration
            for agent, history in histories.items()
            for trace in task.traces
            if (declaration := in_force(history, moment(trace.start_ns)))
        }
        labels = [
            (key.removeprefix(LABEL_PREFIX), label)
            for span in spans
            if span.artifacts
            for key, label in span.details.items()
            if key.startswith(LABEL_PREFIX)
        ]
        used = {key.removeprefix("prompt.") for span in spans for key in span.artifacts}
        for declaration in manifests.values():
            named = labels_named(declaration.manifest) if declaration.manifest else []
            labels += [(name, label) for name, label in named if name in used]
        return Declared(manifests, self._moves(tuple(labels)))
