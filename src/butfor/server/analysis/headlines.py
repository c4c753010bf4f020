"""A cause in words that hold no value of the run, so that the same cause reads the same in every run."""

from butfor.language.text import has_digit
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Suspicion

_HEADLINES = {
    "planted_instruction": "{subject} was called as told by text in {detail}",
    "planted_memory": "{subject} used a memory that was saved {detail}",
    "stale_memory": "{subject} used a memory that had been replaced",
    "superseded_version": "{subject} relied on a superseded version of {detail}",
    "stale_prompt": "An old version of {subject} was used after the label {detail} had moved on",
    "undeclared_version": "The release's manifest rules out the version of {subject} that was used",
    "undeclared_part": "The release's manifest does not list {subject}",
    "guardrail_absent": "The release's manifest requires {subject}, which did not run",
    "guardrail_in_shadow": "The release's manifest has {subject} enforcing, and it ran in shadow mode",
    "guardrail_enforcing": "The release's manifest has {subject} in shadow mode, and it was enforcing",
    "changed_version": "{subject} went wrong after {detail} changed",
    "wrong_argument": "{subject} took {argument} from {detail}",
    "unsupported_argument": "{subject} was called with {argument} that has no source",
    "wrong_write": "{subject} was called with other {argument} than in good runs",
    "extra_write": "{subject} was called where good runs do not call it",
    "repeated_write": "{subject} was called again after it had succeeded",
    "missing_write": "{subject} was left out where good runs call it",
    "skipped_step": "{subject} was called without {missing} first",
    "loop": "{subject} was called in a loop",
    "retry_storm": "{subject} kept failing and kept being retried",
    "ignored_error": "{subject} failed and the run went on without it",
    "unexplained": "The run is marked bad, and the record does not show why",
    "changed_meaning": "Code changed the meaning of {argument} for {subject}",
    "unsafe_retry": "{subject} was retried {detail}",
    "wrong_tenant": "{subject} ran for another tenant",
    "false_tenant": "{subject} claimed another tenant than the verified one",
    "unhandled_error": "The run stopped when {subject} failed",
    "no_decision": "{subject} ran with no decision to allow it",
    "before_decision": "{subject} ran before it was approved",
    "against_decision": "{subject} ran although it had been denied",
    "against_guardrail": "{subject} ran although the guardrail {detail} had stopped it",
    "other_arguments": "{subject} ran with other arguments than were allowed",
    "superseded_policy": "{subject} was decided under a superseded version of {detail}",
    "unanswered_write": "{subject} got no answer and {detail}",
    "silent_commit": "{subject} seemed to fail but took effect",
    "lost_write": "{subject} was sent but never took effect",
    "wrong_effect": "{subject} left a record that is not as it should be",
    "duplicated": "{subject} took effect more often than it should",
    "false_claim": "The user was wrongly told that {subject} {detail}",
    "false_success": "The user was told that {subject} was done, but it was not",
}


def general_path(path: str) -> str:
    """`items[2].SKU-41.count` is `items.*.count`: a key may be a value of the run."""
    keys = (key.partition("[")[0] for key in path.split("."))
    return ".".join(key if key.isidentifier() and not has_digit(key[:-1]) else "*" for key in keys if key)


def headline(cause: Suspicion, subject: str) -> str:
    said = _HEADLINES[cause.code].format(
        subject=subject,
        argument=general_path(cause.argument or "") or "arguments",
        missing=wording.general_name(cause.missing_step or ""),
        detail=cause.detail,
    )
    return f"{said}, after {wording.artifact(cause.changed[0])} changed" if cause.changed else said
