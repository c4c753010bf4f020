"""How often a contract passes a harmless change of a capture, and how often it catches a fault.

    python benchmarks/contract_faults.py tests/data/golden

Faults are made in the attributes as they were sent, by their names, and not through Butfor's mapping.
"""

import re
import secrets
import sys
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from butfor.contract_tests import Recording, check, describe
from butfor.server.dialects import map_span

# By kind and field: the attributes and events that may hold it, in any dialect.
ASKED = r"input(?!_tokens)|Inputs|arg|prompt(?!_tokens)|request_data|llm_request|\.message$|^events$|details"
ANSWERED = (
    r"output(?!_tokens)|Outputs|result|response(?!\.(model|id))|completion(?!_tokens)"
    r"|choice|^events$|details"
)
WHOLE_REPLY = r"response_data|[oO]utput|^response$|details|completion$"
CARRIERS = {
    ("tool", "result"): ANSWERED,
    ("tool", "arguments"): ASKED + r"|tool\.parameters",
    ("llm", "input_messages"): ASKED + r"|\.messages$",
    ("llm", "output_messages"): ANSWERED + r"|chunk|\.content$",
    ("llm", "input_tokens"): r"token|usage|" + WHOLE_REPLY,
    (
        "llm",
        "model",
    ): r"model|request_data|invocation_param|" + WHOLE_REPLY,
}


def second_run(recording):
    """Other ids and times, other numbers in names, the spans in another order, and a call repeated."""
    run, ids = deepcopy(recording), {"": ""}
    for record in (*run.spans, *run.logs):
        record.trace_id = ids.setdefault(record.trace_id, secrets.token_hex(16))
        record.span_id = ids.setdefault(record.span_id, secrets.token_hex(8))
    for span in run.spans:
        span.parent_id = ids.get(span.parent_id, span.parent_id)
        span.name = re.sub(r"(?<= )\d+\b", lambda number: str(int(number[0]) + 17), span.name)
    tools = [span for span in run.spans if map_span(span).kind == "tool"]
    if first := min(tools, key=lambda span: span.start_ns, default=None):
        again = [span for span in run.spans if first.span_id in (span.span_id, span.parent_id)]
        ids = {span.span_id: secrets.token_hex(8) for span in again}
        for span in again:
            place = {"span_id": ids[span.span_id], "parent_id": ids.get(span.parent_id, span.parent_id)}
            times = {"start_ns": span.start_ns + 10**10, "end_ns": span.end_ns + 10**10}
            run.spans.append(replace(span, **place, **times))
    run.spans.reverse()
    return run


def without(recording, kind, pattern, stand_in):
    """Every span of the kind loses the field, as after an upgrade. `stand_in` is None to leave nothing."""
    run, is_carrier = deepcopy(recording), re.compile(pattern).search
    chosen = {span.span_id: span for span in run.spans if map_span(span).kind == kind}
    for span in chosen.values():
        lost = [name for name in span.attributes if is_carrier(name)]
        for name in lost:
            del span.attributes[name]
        span.attributes |= {} if stand_in is None else dict.fromkeys(lost, stand_in)
        span.events = [event for event in span.events if not is_carrier(event.name)]
    run.logs = [log for log in run.logs if log.span_id not in chosen or not is_carrier(log.event.name)]
    return run


def changed(recording, called, change):
    run = deepcopy(recording)
    for span in run.spans:
        if map_span(span).name == called:
            change(span)
    return run


def rename(span):
    span.name = f"v2 {span.name}"
    for name in {"logfire.msg", "haystack.component.name"} & span.attributes.keys():
        span.attributes[name] = f"v2 {span.attributes[name]}"


def orphan(span):
    span.parent_id = "f" * 16


def faults(recording, contract):
    """Each with what the check should say of it."""
    steps = [step for step, _ in contract.walk()]
    for (kind, field), pattern in CARRIERS.items():
        if any(step.identity.kind == kind and field in step.fields for step in steps):
            for how, stand_in in ("removed", None), ("emptied", ""), ("masked", "[REDACTED]"):
                yield f"{field} {how}", field, without(recording, kind, pattern, stand_in)
    for step, around in contract.walk():
        name = step.identity.name
        if "*" in name or step.is_optional:
            continue
        yield "span renamed", name, changed(recording, name, rename)
        if around:
            yield "parent lost", name, changed(recording, name, orphan)


def main(folders):
    tried, right = Counter(), Counter()
    for capture in sorted(path for folder in folders for path in Path(folder).iterdir() if path.is_dir()):
        recording = Recording.of_files([capture])
        contract = describe(recording)
        results = {
            "passes its own contract": check(contract, recording, strict=True).passed,
            "a second run passes": check(contract, second_run(recording), strict=True).passed,
            "recorded twice alike": repr(describe(second_run(recording))) == repr(contract),
        }
        cases = list(results.items())
        for what, named, run in faults(recording, contract):
            # A span that loses what marked its kind is reported for that, and not for the field.
            breaches = check(contract, run).breaches
            cases.append((what, any(named in one.message or one.fault == "kind" for one in breaches)))
        for what, is_right in cases:
            tried[what] += 1
            right[what] += is_right
            if not is_right:
                print(f"wrong: {capture.name}: {what}", file=sys.stderr)
    for what, count in tried.items():
        print(f"{what:28} {right[what]:4} of {count}")


if __name__ == "__main__":
    main(sys.argv[1:])
