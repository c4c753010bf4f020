"""What a manifest rules out, and the words for it. A run's explanation and a release's report share them."""

from collections.abc import Mapping
from dataclasses import dataclass

from butfor.contract.prompts import FALLBACK
from butfor.server.analysis import wording
from butfor.server.model.makeup import is_digest
from butfor.server.model.manifest import ANY, DriftKind, LabelMoves, Manifest

_NOUNS = {"tool_schema": "tool"}
Labels = Mapping[tuple[str, str], LabelMoves]


@dataclass(frozen=True, slots=True)
class Departure:
    kind: DriftKind
    type: str
    name: str
    declared: tuple[str, ...] = ()
    seen: str | None = None

    @property
    def part(self) -> str:
        return f"the {self.name} {_NOUNS.get(self.type, self.type)}"

    @property
    def summary(self) -> str:
        part, declared = wording.capitalized(self.part), " or ".join(map(wording.shown, self.declared[:5]))
        match self.kind:
            case "undeclared":
                return f"{part} was used, and the manifest does not list it."
            case "guardrail_absent":
                due = f" for {declared}" if declared else ""
                return f"{part} did not run, and the manifest requires it{due}."
            case "guardrail_in_shadow":
                return f"{part} ran in shadow mode and could stop nothing, and the manifest has it enforcing."
            case "guardrail_enforcing":
                return f"{part} was enforcing, and the manifest has it in shadow mode."
        if (self.type, self.seen) == ("prompt", FALLBACK):
            return f"{part} was the application's fallback, and the manifest allows only {declared}."
        return f"{part} was in version {wording.shown(self.seen)}, and the manifest allows only {declared}."


def is_undeclared(manifest: Manifest, part_type: str, name: str) -> bool:
    """One more guardrail is no drift."""
    listed = manifest.listed(part_type)
    return listed is not None and part_type != "guardrail" and name not in listed


def other_version(
    manifest: Manifest, part_type: str, name: str, seen: str, is_of_text: bool
) -> Departure | None:
    """A part may show both a stated version and a digest of its text. Each is held against its own sort.

    A label among the versions may yet allow it.
    """
    allowed = (manifest.listed(part_type) or {}).get(name, [ANY])
    if not seen or ANY in allowed or seen in allowed:
        return None
    digests = list(map(is_digest, allowed))
    is_comparable = any(digests) if is_of_text else is_digest(seen) or seen == FALLBACK or not all(digests)
    return Departure("other_version", part_type, name, tuple(allowed), seen) if is_comparable else None


def other_mode(manifest: Manifest, name: str, mode: str) -> Departure | None:
    declared = manifest.guardrails.get(name)
    if declared is None or mode == declared.mode or mode not in ("enforcing", "shadow"):
        return None
    kind: DriftKind = "guardrail_in_shadow" if mode == "shadow" else "guardrail_enforcing"
    return Departure(kind, "guardrail", name, (declared.mode,), mode)


def labels_among(departure: Departure, labels: Labels) -> list[LabelMoves]:
    names = departure.declared if (departure.kind, departure.type) == ("other_version", "prompt") else ()
    return [moves for label in names if (moves := labels.get((departure.name, label)))]
