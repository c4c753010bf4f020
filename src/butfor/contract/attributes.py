"""The attribute names of the evidence contract. `docs/contract.md` says what each means."""

from typing import Final

# On the resource or the scope. Where it is not stated, it is 1.
CONTRACT_VERSION: Final = "butfor.contract.version"
# Raised only for a change that an earlier server would misread, and not for a new attribute or value.
LATEST_VERSION: Final = 1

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

# Tokens signed by an issuer. The server keeps the hash of each in its place.
IDENTITY_ATTESTATION: Final = "butfor.attestation.identity"
DECISION_ATTESTATION: Final = "butfor.attestation.decision"
# Set by the server, before the rest of the name of an attribute in which a token overruled the span.
CLAIMED_PREFIX: Final = "butfor.claimed."
# On the resource: a mark of each project that has forwarded the record.
FORWARDED_BY: Final = "butfor.forwarded_by"

INPUT: Final = "input.value"
OUTPUT: Final = "output.value"

CONTENT_PURPOSE: Final = "butfor.content.purpose"
# Each is followed by the name of the attribute whose content was not sent.
CONTENT_DIGEST_PREFIX: Final = "butfor.content.digest."
CONTENT_REFERENCE_PREFIX: Final = "butfor.content.reference."
RESULT_FORM: Final = "butfor.result.form"

LINK_TYPE: Final = "butfor.link.type"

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
# A JSON list of the arguments, business keys and expected fields that were left out or masked.
ACTION_WITHHELD: Final = "butfor.action.withheld"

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
# The same on a span of stage `intent` and on the `execute` span that follows it.
EXECUTION_ATTEMPT_ID: Final = "butfor.execution.attempt_id"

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

AGENT_ROLE: Final = "butfor.agent.role"
AGENT_PERSONA: Final = "butfor.agent.persona"
AGENT_GOAL: Final = "butfor.agent.goal"
DELEGATION_BY: Final = "butfor.delegation.by"
DELEGATION_SCOPE: Final = "butfor.delegation.scope"

REASONING_CONTEXT: Final = "butfor.reasoning.context"
REASONING_KNOWLEDGE: Final = "butfor.reasoning.knowledge"
REASONING_RULES: Final = "butfor.reasoning.rules"
REASONING_OUTCOME: Final = "butfor.reasoning.outcome"

PLAN_ID: Final = "butfor.plan.id"
PLAN_GOAL: Final = "butfor.plan.goal"
PLAN_CONSTRAINTS: Final = "butfor.plan.constraints"
PLAN_STEPS: Final = "butfor.plan.steps"
PLAN_REPLACES: Final = "butfor.plan.replaces"

WORKFLOW_TASKS: Final = "butfor.workflow.tasks"
WORKFLOW_CONTEXT: Final = "butfor.workflow.context"
WORKFLOW_EARLIER_RUNS: Final = "butfor.workflow.earlier_runs"

TASK_DESCRIPTION: Final = "butfor.task.description"
TASK_STATUS: Final = "butfor.task.status"
TASK_DEPENDS_ON: Final = "butfor.task.depends_on"

TOOL_VERSION: Final = "butfor.tool.version"
TOOL_CONFIGURATION: Final = "butfor.tool.configuration"
TOOL_PROVIDER: Final = "butfor.tool.provider"

LLM_ENDPOINT: Final = "butfor.llm.endpoint"
LLM_RETRIES: Final = "butfor.llm.retries"
LLM_BASE_MODEL: Final = "butfor.llm.base_model"

RETRIEVAL_FILTERS: Final = "butfor.retrieval.filters"

GUARDRAIL_CONSTRAINT: Final = "butfor.guardrail.constraint"
GUARDRAIL_TARGET: Final = "butfor.guardrail.target"
GUARDRAIL_VERDICT: Final = "butfor.guardrail.verdict"
GUARDRAIL_ENFORCED: Final = "butfor.guardrail.enforced"
GUARDRAIL_REASON: Final = "butfor.guardrail.reason"
GUARDRAIL_NAME: Final = "butfor.guardrail.name"  # where it is not the span's name
GUARDRAIL_MODE: Final = "butfor.guardrail.mode"
# What it is set to do about a failure, and about an error of its own. ENFORCED says what it did.
GUARDRAIL_ON_FAIL: Final = "butfor.guardrail.on_fail"
GUARDRAIL_ON_ERROR: Final = "butfor.guardrail.on_error"
# The tool, action or source that it examined: by name, and by whichever ids that call has.
GUARDRAIL_SUBJECT: Final = "butfor.guardrail.subject"
GUARDRAIL_ACTION_ID: Final = "butfor.guardrail.action_id"
GUARDRAIL_CALL_ID: Final = "butfor.guardrail.call_id"
GUARDRAIL_SPAN_ID: Final = "butfor.guardrail.span_id"
GUARDRAIL_DIGEST: Final = "butfor.guardrail.digest"  # of the arguments that it let through, or refused

EVALUATION_CASE: Final = "butfor.evaluation.case"
EVALUATION_EVALUATOR_VERSION: Final = "butfor.evaluation.evaluator_version"
EVALUATION_RUBRIC: Final = "butfor.evaluation.rubric"
EVALUATION_JUDGE_MODEL: Final = "butfor.evaluation.judge_model"

HANDOFF_TARGET: Final = "gen_ai.transfer.target.name"

# On the two spans of a streamed model call that is recorded in halves; equal values pair them.
STREAM_REQUEST: Final = "butfor.stream.request"
STREAM_ANSWER: Final = "butfor.stream.answer"

# What a reconciler can look up beside the arguments, and the name of each in ACTION_WITHHELD.
LOOKUP_VALUES: Final = {
    TASK_ID: "task_id",
    TENANT: "tenant",
    USER_ID: "user_id",
    EXECUTION_IDEMPOTENCY_KEY: "idempotency_key",
    EXECUTION_CORRELATION_ID: "correlation_id",
    EXECUTION_RECEIPT: "receipt",
}
