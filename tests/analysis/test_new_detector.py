from support.added_module import result_with

ROUND_SUMS = """
from butfor.server.analysis.causes.detector import Detector, Fault, Suspicion, Weight

ROUND_SUM = Fault(
    "round_sum",
    "{subject} was called with a round {argument}",
    party="policy_owner",
    remedy="Refusing a round {argument} would have stopped it.",
)


def detect(case):
    for call in case.sent_writes():
        if call.arguments["sum"] % 1000 == 0:
            summary = f"The agent paid {call.arguments['sum']}."
            yield Suspicion(Weight.CERTAIN, "model_error", ROUND_SUM, call.step, summary, argument="sum")


DETECTOR = Detector(detect, precedence=125)
"""
# Without the new detector, this is a `wrong_argument`, whose precedence is 130.
EXPLAIN_A_RUN = """
from analysis.runs import StagedRun, history

good, run = history(kind=StagedRun), StagedRun()
run.look_up()
run.propose(sum=5000)
run.decide()
run.execute()
explanation = run.explained(good)
cause = explanation.root_cause
result = [cause.code, cause.headline, cause.party, explanation.account.went_wrong.text]
result += [explanation.contributing_factors[0].text.partition(". ")[2]]
result += [StagedRun().as_usual().explained(good).root_cause]
"""


def test_a_detector_is_one_module(tmp_path):
    assert result_with(tmp_path, "butfor.server.analysis.causes", ROUND_SUMS, EXPLAIN_A_RUN) == [
        "round_sum",
        "pay_claim was called with a round sum",
        "policy_owner",
        "The agent paid 5000.",
        "Refusing a round sum would have stopped it.",
        None,
    ]
