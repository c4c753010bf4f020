"""What must be read for a question, and the filters that lead from its answer back to the runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from butfor.server.model.calls import CALL_CHOICES
from butfor.server.model.filter import AllOf, AnyOf, Condition, Filter, field_named, quoted
from butfor.server.model.metrics import Question, Split
from butfor.server.store.call_sql import may_be_of_a_call
from butfor.server.store.guarding_sql import is_of_a_write
from butfor.server.store.measures import MEASURES, MEASURES_BY_CALL, OWN_KEYS, Key, Sought, key_of
from butfor.server.traffic.catalogue import DEFINITIONS

_FIELDS_OF_KEYS = {
    "call_name": "call.name",
    "call_prompt": "call.prompt",
    "write_tool": "write.tool",
    "write_state": "write.state",
    "kind": "feedback.kind",
}
_OUTCOMES = {"scores": ("pass", "fail", "scored", "unscored"), "pass_rate": ("pass", "fail")}
# These have few values, and no filter could name "the others" of them.
UNCUT_SPLITS: tuple[Split, ...] = ("evaluator", "outcome", "sentiment", "kind", "final_state")


@dataclass(frozen=True, slots=True)
class Values:
    """Those of a split that make one series."""

    among: Sequence[str] = ()  # for the others, as many as are known
    but: Sequence[str] = ()  # only for the others: the values that have series of their own


def _among(field: str, values: Sequence[str], negated: bool = False) -> str:
    if len(values) == 1:
        return f"{quoted(field)} {'!=' if negated else '='} {quoted(values[0])}"
    return f"{quoted(field)} {'not in' if negated else 'in'} ({', '.join(map(quoted, values))})"


class Plan:
    def __init__(self, question: Question, chosen: Filter) -> None:
        self._question, self._defined = question, DEFINITIONS[question.metric]
        subject, split = self._defined.subject, question.split
        parts = chosen.parts if isinstance(chosen, AllOf) else (chosen,)
        self._given = f"({question.filter.strip()})" if isinstance(chosen, AnyOf) else question.filter.strip()
        self._is_own_split = split in OWN_KEYS[subject]
        self._names_calls = any(map(may_be_of_a_call, parts))
        self._is_narrowed = Condition(field_named("call.kind"), "", "=", (subject,)) in parts
        # Whoever asks for the cost of `model = x` means the calls of x, and not all that its runs made.
        self._named = [
            [str(value) for value in part.values]
            for part in parts
            if isinstance(part, Condition) and (part.field.name, part.operator) == (subject, "=")
        ]
        items = [part for part in parts if self._is_about_the_subject(part)]
        self.runs = AllOf(tuple(part for part in parts if part not in items))
        items += [Condition(field_named("call.name"), "", "=", tuple(names)) for names in self._named]
        self.items = tuple(items)
        by_call = MEASURES_BY_CALL.get(question.metric) if self._is_own_split or items else None
        is_percentile = self._defined.statistic == "percentile"
        self.sought = Sought(
            by_call or MEASURES[question.metric], question.percentile if is_percentile else None
        )
        self.key: Key | None = key_of(subject, split) if split else None

    def _is_about_the_subject(self, part: Filter) -> bool:
        if self._defined.subject == "write":
            return is_of_a_write(part)
        return (
            self._is_narrowed
            and self._defined.subject in CALL_CHOICES["call.kind"]
            and may_be_of_a_call(part)
        )

    def filter(self, values: Values | None, in_trouble: bool = False) -> str:
        """For the runs behind a series, or behind the answer as a whole."""
        own, of_runs = (values, None) if self._is_own_split else (None, values)
        parts = [self._given, *(self._of_split(of_runs) if of_runs else ())]
        match self.sought.measure.level:
            case "scores":
                parts.append(self._of_scores(own, in_trouble))
            case "ratings":
                sentiment = ("bad",) if in_trouble else own.among if own else ()
                parts.append(_among("feedback.rating", sentiment) if sentiment else "feedback.rating != none")
            case "feedback" if not own:
                parts.append("feedback.kind != none")
            case "calls":
                parts.append(self._of_calls(own, in_trouble))
            case _:
                parts += self._of_subject(own, in_trouble)
        return " and ".join(filter(None, parts))

    def _of_subject(self, own: Values | None, in_trouble: bool) -> list[str]:
        defined = self._defined
        parts = [defined.only, *(self._of_split(own) if own else ()), defined.trouble if in_trouble else ""]
        return list(filter(None, parts))

    def _of_calls(self, own: Values | None, in_trouble: bool) -> str:
        parts = [] if self._is_narrowed else [f"call.kind = {self._defined.subject}"]
        parts += [*(_among("call.name", names) for names in self._named), *self._of_subject(own, in_trouble)]
        if self._is_narrowed or not self._names_calls:
            return " and ".join(parts)
        # The question's own conditions are about another call, and only a group of several stands apart.
        return f"({' and '.join(parts if len(parts) > 1 else [*parts, 'call.duration >= 0ms'])})"

    def _of_split(self, values: Values) -> list[str]:
        assert self.key and self._question.split
        field = _FIELDS_OF_KEYS.get(self.key.sql, self._question.split)
        if not values.but or field == "write.tool":  # a negation of that would be about the whole run
            is_none = self.key.is_list and not any(values.among)
            return [f'{field} !~ ""' if is_none else _among(field, values.among)]
        if not self.key.is_list or "" not in values.but:
            return [_among(field, values.but, negated=True)]
        named = [value for value in values.but if value]
        return [f'{field} ~ ""', *([_among(field, named, negated=True)] if named else [])]

    def _of_scores(self, own: Values | None, in_trouble: bool) -> str:
        question, value = self._question, own.among[0] if own else None
        evaluator = value if own and question.split == "evaluator" else question.evaluator
        field = "evaluation" if evaluator is None else f"score.{evaluator}"
        if in_trouble:
            return _among(field, ["fail"])
        if own and question.split == "outcome":
            return _among(field, own.among)
        if question.metric in _OUTCOMES:
            return _among(field, _OUTCOMES[question.metric])
        return f"({quoted(field)} >= 0 or {quoted(field)} < 0)"
