"""Results pass redaction and the project's capture policy, as spans do."""

import json
from dataclasses import replace
from typing import Any

from butfor.experiments.results import ExperimentSetup, Trial
from butfor.server.capture.service import Capture
from butfor.server.evaluation.masking import masked_text
from butfor.server.model.capture import SORTS, stand_in
from butfor.server.model.scope import Scope
from butfor.server.store.subjects import Subjects

_NOT_KEPT = "The project's capture policy keeps this run's content off the server."


class Masking:
    def __init__(self, capture: Capture, subjects: Subjects, scope: Scope) -> None:
        self._capture = capture
        self._subjects = subjects
        self._scope = scope
        policy = capture.versions.all(scope)[-1].policy
        # Messages and reasons quote every other sort, so one that is not stored takes them all with it.
        self._keeps_content = all(
            policy.keeps(sort) == "store" for sort in SORTS if sort not in ("media", "records")
        )

    def setup(self, setup: ExperimentSetup) -> ExperimentSetup:
        name, release, entry, dataset = map(
            self._text, (setup.name, setup.release, setup.entry, setup.dataset)
        )
        prompts = list(map(self._text, setup.prompts))
        return replace(setup, name=name, release=release, entry=entry, dataset=dataset, prompts=prompts)

    def trial(self, trial: Trial) -> Trial:
        is_id_plain = self._text(trial.case_id) == trial.case_id  # masks would make different ids the same
        criteria = [
            replace(
                one,
                name=self._text(one.name),
                reason=self._reason(one.reason),
                label=one.label and self._reason(one.label),
                version=self._text(one.version),
                judge_model=one.judge_model and self._text(one.judge_model),
            )
            for one in trial.criteria
        ]
        trajectory = self._content(trial.trajectory)
        return replace(
            trial,
            case_id=trial.case_id if is_id_plain else self._subjects.mark(self._scope, trial.case_id)[:16],
            reason=self._reason(trial.reason),
            criteria=criteria,
            notes=[*map(self._text, trial.notes)] if self._keeps_content else [_NOT_KEPT],
            release=self._text(trial.release),
            prompts=list(map(self._text, trial.prompts)),
            input=self._content(trial.input),
            expected=self._content(trial.expected),
            output=self._content(trial.output),
            trajectory=trajectory if isinstance(trajectory, dict) else None,
        )

    def _text(self, text: str) -> str:
        return masked_text(self._capture, self._scope, text)

    def _reason(self, text: str) -> str:
        return self._text(text) if self._keeps_content else text and stand_in()

    def _content(self, value: Any) -> Any:
        if value is None or not self._keeps_content:
            return None
        masked = self._text(json.dumps([value], ensure_ascii=False))
        try:
            return json.loads(masked, parse_int=_storable, parse_constant=str)[0]
        except ValueError:
            return stand_in()


def _storable(digits: str) -> int | str:
    """The store's JSON stops at 64 bits."""
    return number if -(2**63) <= (number := int(digits)) < 2**64 else digits
