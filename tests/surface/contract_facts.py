"""The span attributes, their fixed values, and the attributes that each field of a step becomes."""

from typing import get_args, get_overloads, get_type_hints

import butfor
from butfor.contract import attestations, feedback, kinds, prompts
from butfor.contract import attributes as names

VALUES = {
    names.KIND: kinds.Kind,
    names.LINK_TYPE: kinds.LinkType,
    names.RESULT_FORM: kinds.ResultForm,
    prompts.SOURCE_PREFIX: kinds.PromptSource,
    names.ACTION_EFFECT: kinds.Effect,
    names.ACTION_STAGE: kinds.ActionStage,
    names.DECISION_OUTCOME: kinds.DecisionOutcome,
    names.EXECUTION_TRANSPORT: kinds.ExecutionTransport,
    names.EXECUTION_OUTCOME: kinds.ExecutionOutcome,
    names.CLAIM: kinds.Claim,
    names.MEMORY_OPERATION: kinds.MemoryOperation,
    names.MEMORY_VALIDATION: kinds.MemoryValidation,
    names.GUARDRAIL_TARGET: kinds.GuardrailTarget,
    names.GUARDRAIL_MODE: kinds.GuardrailMode,
    names.GUARDRAIL_VERDICT: kinds.GuardrailVerdict,
    names.GUARDRAIL_ON_FAIL: kinds.GuardrailAction,
    names.GUARDRAIL_ENFORCED: kinds.GuardrailEnforced,
    names.GUARDRAIL_ON_ERROR: kinds.GuardrailOnError,
}
_MAPPINGS = {"keys", "artifacts", "parameters"}
_OPTIONS = {"attributes", "attestation", "guardrails", "detached", "capture", "ignore", "replay", "stand_in"}


def facts():
    for module in (names, prompts, feedback):
        for constant, value in vars(module).items():
            if constant.isupper() and isinstance(value, str) and "." in value:
                yield value
    for attribute, words in VALUES.items():
        yield from (f"{attribute} may be {word}" for word in get_args(words))
    yield from (f"{names.ACTION_WITHHELD} calls {one} {name}" for one, name in names.LOOKUP_VALUES.items())
    yield from (f"{one} holds a token of the type {name}" for one, name in attestations.ATTESTATIONS.items())
    yield from (f"version {number} is read" for number in range(1, names.LATEST_VERSION + 1))
    for name in butfor.__all__:
        yield from _sent_by(name)


def _step_fields(function):
    [fields] = get_args(get_type_hints((get_overloads(function) or [function])[-1])["fields"])
    return get_type_hints(fields).keys()


def _sent_by(name):
    make = getattr(butfor, name)
    if not make.__module__.startswith("butfor.sdk.kinds."):
        return
    with butfor.record_spans() as spans, butfor.step("around"):
        make("NAME").end()
        always = dict(spans[-1].attributes)
        yield from (f"butfor.{name}() sends {one} = {value}" for one, value in always.items())
        for field in _step_fields(make) - _OPTIONS:
            make("NAME", **{field: {"KEY": "value"} if field in _MAPPINGS else "value"}).end()
            for one in spans[-1].attributes.keys() - always.keys():
                yield f"butfor.{name}({field}=) sends {one}"
