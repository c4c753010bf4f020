"""The attribute names of the evidence contract. `docs/contract.md` says what each means."""

from typing import Final

CONTRACT_VERSION: Final = 1

KIND: Final = "butfor.kind"

SERVICE: Final = "service.name"
RELEASE: Final = "service.version"
ENVIRONMENT: Final = "deployment.environment.name"
WORKFLOW: Final = "butfor.workflow"
TASK_ID: Final = "butfor.task.id"
SESSION_ID: Final = "session.id"
USER_ID: Final = "user.id"
TENANT: Final = "butfor.tenant"
PRINCIPAL: Final = "butfor.principal"
KEY_PREFIX: Final = "butfor.key."
ARTIFACT_PREFIX: Final = "butfor.artifact."

INPUT: Final = "input.value"
OUTPUT: Final = "output.value"

ACTION_ID: Final = "butfor.action.id"
ACTION_NAME: Final = "butfor.action.name"
ACTION_EFFECT: Final = "butfor.action.effect"
ACTION_STAGE: Final = "butfor.action.stage"
ACTION_ARGUMENTS: Final = "butfor.action.arguments"
ACTION_DIGEST: Final = "butfor.action.digest"
ACTION_EXPECTED: Final = "butfor.action.expected"
ACTION_EXPECTED_COUNT: Final = "butfor.action.expected_count"
ACTION_CONDITION: Final = "butfor.action.condition"
ACTION_DEADLINE: Final = "butfor.action.deadline"

DECISION_ID: Final = "butfor.decision.id"
DECISION_OUTCOME: Final = "butfor.decision.outcome"
DECISION_REASON: Final = "butfor.decision.reason"
DECISION_APPROVER: Final = "butfor.decision.approver"
DECISION_PREREQUISITES: Final = "butfor.decision.prerequisites"

EXECUTION_IDEMPOTENCY_KEY: Final = "butfor.execution.idempotency_key"
EXECUTION_CORRELATION_ID: Final = "butfor.execution.correlation_id"
EXECUTION_TRANSPORT: Final = "butfor.execution.transport"
EXECUTION_OUTCOME: Final = "butfor.execution.outcome"
EXECUTION_RECEIPT: Final = "butfor.execution.receipt"

OBSERVATION_SOURCE: Final = "butfor.observation.source"
OBSERVATION_RECORDS: Final = "butfor.observation.records"

CLAIM: Final = "butfor.claim"

MEMORY_OPERATION: Final = "butfor.memory.operation"
MEMORY_KEY: Final = "butfor.memory.key"
MEMORY_REVISION: Final = "butfor.memory.revision"
MEMORY_PREVIOUS_REVISION: Final = "butfor.memory.previous_revision"
MEMORY_CONTENT: Final = "butfor.memory.content"
MEMORY_PROPOSED: Final = "butfor.memory.proposed"
MEMORY_VALIDATION: Final = "butfor.memory.validation"
MEMORY_RETENTION_CLASS: Final = "butfor.memory.retention_class"

HANDOFF_TARGET: Final = "gen_ai.transfer.target.name"

# On the two spans of a streamed model call that is recorded in halves; equal values pair them.
STREAM_REQUEST: Final = "butfor.stream.request"
STREAM_ANSWER: Final = "butfor.stream.answer"
