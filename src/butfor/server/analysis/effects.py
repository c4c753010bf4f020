"""Which tools change something outside the agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from butfor.contract.kinds import Effect
from butfor.language.verbs import effect_in_name
from butfor.server.model.explanation import EffectBasis


@dataclass(frozen=True, slots=True)
class ToolEffects:
    declared: Mapping[str, Effect] = field(default_factory=dict)

    def of(self, name: str, annotated: Effect | None = None) -> tuple[Effect, EffectBasis]:
        """As the user declared, else as the tool is annotated, else by the verb in its name, else a read."""
        if name in self.declared:
            return self.declared[name], "declared"
        if annotated:
            return annotated, "annotation"
        return effect_in_name(name) or "read", "name"

    def is_unknown(self, name: str, annotated: Effect | None = None) -> bool:
        """Whether the tool counts as a read only because nothing says what it does."""
        return name not in self.declared and not annotated and effect_in_name(name) is None
