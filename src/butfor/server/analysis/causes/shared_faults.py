"""The faults that several detectors find, each in another sort of record."""

from butfor.server.analysis.causes.detector import Fault

UNANSWERED_WRITE = Fault("unanswered_write", "{subject} got no answer and {detail}")
SILENT_COMMIT = Fault("silent_commit", "{subject} seemed to fail but took effect")
LOST_WRITE = Fault("lost_write", "{subject} was sent but never took effect")
WRONG_EFFECT = Fault("wrong_effect", "{subject} left a record that is not as it should be")
DUPLICATED = Fault("duplicated", "{subject} took effect more often than it should")
UNSAFE_RETRY = Fault("unsafe_retry", "{subject} was retried {detail}")
REPEATED_WRITE = Fault(
    "repeated_write",
    "{subject} was called again after it had succeeded",
    is_plain_difference=True,
    remedy="Refusing a second write with the same arguments would have stopped it.",
)
RETRY_STORM = Fault(
    "retry_storm", "{subject} kept failing and kept being retried", severity="low", party="agent_owner"
)
SUPERSEDED_POLICY = Fault(
    "superseded_policy", "{subject} was decided under a superseded version of {detail}", party="policy_owner"
)
