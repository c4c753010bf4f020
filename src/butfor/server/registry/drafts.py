"""A first manifest, from what the runs of a release used."""

from collections import defaultdict
from collections.abc import Sequence

from butfor.server.analysis.drift.labels import Period
from butfor.server.analysis.drift.rules import Departure
from butfor.server.model.makeup import CHECKED_TOOL, DIGEST
from butfor.server.model.manifest import ANY, SECTION_OF, SECTIONS, DeclaredGuardrail, Manifest
from butfor.server.model.registry import Part
from butfor.server.registry.release_runs import ReleaseRuns
from butfor.server.store.makeups import VERSION

_MOST_VERSIONS = 5  # a part that had more varies by its nature
_MOST_TOOLS = 30

Facts = dict[str, list[str]]


def _versions(facts: Facts) -> list[str]:
    """A prompt's number says all. A tool's schema can change under the same number."""
    stated, digests = facts[VERSION], facts[DIGEST]
    found = stated + digests if "called" in facts or not stated else stated
    return sorted(found) if 0 < len(found) <= _MOST_VERSIONS else [ANY]


def _guardrail(
    runs: ReleaseRuns, period: Period, name: str, facts: Facts, tools: list[str]
) -> DeclaredGuardrail:
    def is_ever_absent(*tools: str) -> bool:
        return runs.count(runs.filter(Departure("guardrail_absent", "guardrail", name, tools), [period])) > 0

    guardrail = DeclaredGuardrail("shadow" if facts["mode"] == ["shadow"] else "enforcing", _versions(facts))
    if any(target.startswith("tool") for target in facts["target"]):
        guardrail.tools = [
            tool for tool in (facts[CHECKED_TOOL] or tools)[:_MOST_TOOLS] if not is_ever_absent(tool)
        ]
        guardrail.required = bool(guardrail.tools)
    else:
        guardrail.required = not is_ever_absent()
    return guardrail


def _holds_values(part: Part) -> bool:
    """Whether its next run may well have a text of its own."""
    is_prompt_of_one_run = part.type == "prompt" and any(one.runs == 1 for one in part.digests[1:])
    return part.varies or is_prompt_of_one_run


def draft(runs: ReleaseRuns, period: Period, known: Sequence[Part]) -> Manifest:
    unsteady = {part.key for part in known if _holds_values(part)}
    parts: dict[tuple[str, str], Facts] = defaultdict(lambda: defaultdict(list))
    for part, fact, value in runs.seen(period):
        part_type, _, name = part.partition(".")
        if fact != DIGEST or part not in unsteady:
            parts[part_type, name][fact].append(value)
    called = [name for (_, name), facts in parts.items() if "called" in facts]
    manifest = Manifest(runs.agent, runs.release)
    for (part_type, name), facts in parts.items():
        if part_type == "guardrail":
            manifest.guardrails[name] = _guardrail(runs, period, name, facts, called)
        elif (section := SECTION_OF.get(part_type, "")) in SECTIONS:
            setattr(manifest, section, (getattr(manifest, section) or {}) | {name: _versions(facts)})
    return manifest
