"""Failed evaluations beside an explanation. They show that a run is wrong, and never why."""

from dataclasses import replace

from butfor.server.analysis import wording
from butfor.server.model.explanation import Explanation
from butfor.server.model.signals import FailedEvaluation
from butfor.server.model.task import Task


def _sentence(failures: list[FailedEvaluation]) -> str:
    facts = [one for one in failures if not one.is_opinion]
    names = list(dict.fromkeys(wording.quoted(one.evaluator) for one in facts or failures))
    failed = f"evaluation{'s' * (len(names) > 1)} {wording.listed(names)} failed"
    return f"The {failed}." if facts else f"In a judge's opinion, the {failed}."


def with_failed_evaluations(
    explanation: Explanation, task: Task, failures: list[FailedEvaluation]
) -> Explanation:
    account = explanation.account
    if failures and not explanation.root_cause and task.review != "good":
        has_more_to_say = account.went_wrong.evidence or task.is_cut
        rest = account.went_wrong.text if has_more_to_say else "No detector found a cause."
        account = replace(
            account, went_wrong=replace(account.went_wrong, text=f"{_sentence(failures)} {rest}")
        )
    return replace(explanation, account=account, failed_evaluations=failures)
