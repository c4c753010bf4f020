"""The columns of `verdicts` that say what guarded a run. Each kind of fact is there once, with a count."""

from typing import get_origin, get_type_hints

from butfor.server.model.guarding import ActivationFacts, GapFacts, WriteFacts


def _array_of(facts: type) -> str:
    types = {
        name: "Array(String)" if get_origin(hint) is tuple else "String"
        for name, hint in get_type_hints(facts).items()
    }
    return f"Array(Tuple({', '.join(f'{name} {type}' for name, type in types.items())}))"


GUARDING_COLUMNS = {
    "has_guarding": "Bool",  # false if counting them failed
    "writes": _array_of(WriteFacts),
    "write_counts": "Array(UInt32)",
    "activations": _array_of(ActivationFacts),
    "activation_counts": "Array(UInt32)",
    "gaps": _array_of(GapFacts),
}
