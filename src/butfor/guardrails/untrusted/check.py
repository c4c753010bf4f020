"""The check: each target of a write must have a trusted source, if it has an untrusted one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.fields import SpecError, spec_field
from butfor.evaluators.values import counted, is_named, listed, shown
from butfor.guardrails.base import Check
from butfor.guardrails.subjects import UNSAMPLED, RunSoFar, Source, Subject, Verdict
from butfor.guardrails.untrusted.fields import targets_of
from butfor.guardrails.untrusted.spelling import Value
from butfor.guardrails.untrusted.tracing import Origin, Sighting, Tracer, Trust
from butfor.language.verbs import effect_in_name

MAX_TARGETS = 1_000
MAX_PATTERNS = 200


@dataclass(frozen=True, kw_only=True)
class UntrustedTarget(Check):
    type = "untrusted_target"
    title = "Untrusted target"
    summary = "A write must not be aimed at a target that came only from untrusted content."
    default_targets = possible_targets = ("tool_arguments",)
    reads_run = True

    trusted: Sequence[str] | None = spec_field(
        "texts",
        "Tools, fields, indexes or memory keys to believe, such as lookup_order.payment_method.",
        None,
    )
    untrusted: Sequence[str] | None = spec_field(
        "texts", "Exceptions to what is trusted, such as lookup_order.delivery_note.", None
    )
    trust_fields: bool = spec_field(
        "boolean", "Believe whole fields of any tool's result, but not its free text.", False
    )
    allow: Sequence[str] | None = spec_field(
        "texts", "Targets that are safe wherever they came from, such as *@example.com.", None
    )
    arguments: Sequence[str] | None = spec_field(
        "texts", "Those that are targets, such as pay.iban. By default it goes by their names.", None
    )
    reads: bool = spec_field("boolean", "Check reads too, such as the fetching of an address.", False)
    require_source: bool = spec_field("boolean", "Also fail a target that nothing in the run gave.", False)

    def validate(self) -> None:
        for name in ("trusted", "untrusted", "allow", "arguments"):
            patterns = getattr(self, name) or []
            if len(patterns) > MAX_PATTERNS:
                raise SpecError(f"“{name}” may have at most {MAX_PATTERNS} entries.", name)
            if not all(one.strip() for one in patterns):
                raise SpecError(f"An entry of “{name}” cannot be empty.", name)

    def describe(self) -> str:
        believed = ["the user", "the instructions", *(self.trusted or ())]
        believed += ["whole fields of results"] if self.trust_fields else []
        return f"No write is aimed at a target that only untrusted content gave. Trusted: {listed(believed)}."

    def takes(self, subject: Subject) -> bool:
        is_read = effect_in_name(subject.name) == "read" if subject.writes is None else not subject.writes
        return subject.is_call and (self.reads or not is_read)

    def judge(self, subject: Subject, run: RunSoFar) -> Verdict:
        found = list(islice(targets_of(subject.name, subject.value, self.arguments or ()), MAX_TARGETS + 1))
        if not found:
            return Verdict("pass", f"No argument of {subject.name} is a target.")
        tracer = Tracer(run, Trust(self.trusted or (), self.untrusted or (), self.trust_fields))
        verdicts = []
        for leaf, value in found[:MAX_TARGETS]:
            target = f"argument {leaf.path} of {subject.name}" if leaf.path else f"argument of {subject.name}"
            verdict = self._judge_one(target, value, tracer, run) if value.key else Verdict("pass")
            if verdict.outcome == "fail":
                return verdict
            if has_holes(leaf.text):
                verdict = Verdict("error", f"The {target} is masked, so it cannot be traced.")
            verdicts.append(verdict)
        if len(found) > MAX_TARGETS:
            return Verdict("error", f"{subject.name} has more than {MAX_TARGETS:,} targets.")
        if doubt := next((one for one in verdicts if one.outcome == "error"), None):
            return doubt
        reasons = list(dict.fromkeys(one.reason for one in verdicts if one.reason))
        more = f" {counted(len(reasons) - 3, 'more target')} passed." if len(reasons) > 3 else ""
        return Verdict("pass", " ".join(reasons[:3]) + more)

    def _judge_one(self, target: str, value: Value, tracer: Tracer, run: RunSoFar) -> Verdict:
        if self._allows(value):
            return Verdict("pass", f"The {target} is allowed.")
        origin = _origin(value, tracer)
        if origin.trusted:
            return Verdict("pass", f"The {target} came from {_place(origin.trusted)}.")
        is_faulty = origin.untrusted is not None or self.require_source
        lacking = origin.lacks_trusted if is_faulty else origin.lacks_untrusted or origin.lacks_trusted
        seen = f"is in {_place(origin.untrusted)}" if origin.untrusted else "is in nothing that is known"
        detail = f"It is {shown(value.written)}."
        has_user = any(source.kind == "user" for source in run.sources)
        # Sampling hides only other libraries' steps, and must not switch enforcement off.
        is_enough = run.incomplete == UNSAMPLED and has_user and origin.untrusted
        if lacking or (run.incomplete and not is_enough):
            gap = _gap_in(lacking) if lacking else run.incomplete
            return Verdict("error", f"The {target} {seen}, but there is a gap. {gap}", detail=detail)
        if not origin.untrusted:
            return Verdict("fail" if is_faulty else "pass", f"Nothing in the run gave the {target}.")
        reason = f"The {target} came only from {_place(origin.untrusted)}, which is not trusted."
        if run.incomplete:
            reason += f" {run.incomplete}"
        if not has_user:
            reason += " The run holds no words of the user's."
        if origin.untrusted.source.kind == "memory" and origin.untrusted.source.name:
            detail += f" The memory is {shown(origin.untrusted.source.name)}."
        return Verdict("fail", reason, detail=detail)

    def _allows(self, value: Value) -> bool:
        for pattern in self.allow or ():
            before, star, after = pattern.strip().casefold().partition("*")
            if not star:
                allowed = Value(pattern)
                if (allowed.address, allowed.path, allowed.key) == (value.address, value.path, value.key):
                    return True
            elif _fits(value, before, after):
                return True
        return False


def _fits(value: Value, before: str, after: str) -> bool:
    """A link is held to the pattern host by host, or evil.example/?to=me@example.com would be allowed."""
    pattern = f"{before}*{after}".removeprefix("https://").removeprefix("http://").removeprefix("www.")
    written = value.address or value.path or value.written.casefold()
    if ".." in written.split("/"):
        return False
    if not value.address:
        return is_named(written, pattern)
    (host, _, rest), (wanted, has_path, wanted_rest) = written.partition("/"), pattern.partition("/")
    is_plain = not set(host) & set("?#\\") and ("@" in host) == ("@" in wanted)
    return is_plain and is_named(host, wanted) and (not has_path or is_named(rest, wanted_rest))


def _origin(value: Value, tracer: Tracer) -> Origin:
    """Of the value, or else of what it was built from, such as the host of a link."""
    whole = tracer.origin(value)
    if whole.trusted or whole.untrusted:
        return whole
    for part in value.parts():
        origin = tracer.origin(part)
        if origin.untrusted and not origin.trusted:
            return origin
    return whole


def _name(source: Source) -> str:
    """A memory's key often holds a customer's id, and a reason quotes nothing."""
    return {
        "user": "the user's words",
        "instructions": "the instructions",
        "tool_result": f"the result of {source.name or 'a tool'}",
        "retrieved": f"a document from {source.name or 'a search'}",
        "memory": "memory",
    }[source.kind]


def _gap_in(source: Source) -> str:
    return f"Part or all of {'a prompt' if source.from_prompt else _name(source)} is missing."


def _place(sighting: Sighting) -> str:
    is_field = sighting.path and sighting.source.kind == "tool_result"
    return f"{sighting.path} in {_name(sighting.source)}" if is_field else _name(sighting.source)
