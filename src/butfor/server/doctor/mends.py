"""The change that would mend each lack, fitted to the library that sent the span."""

import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from butfor.server.analysis.gaps import sentence_for
from butfor.server.analysis.norms import ENOUGH_RUNS
from butfor.server.analysis.wording import listed
from butfor.server.doctor.emitters import Emitter, on_the_span
from butfor.server.doctor.model import MendPlace

_MOST_IN_A_SNIPPET = 5
_AROUND = " A span of your own must be open around the run."

_CONTENT_ATTRIBUTES = {
    "messages": {"gen_ai.input.messages": "messages", "gen_ai.output.messages": "replies"},
    "tool_arguments": {"gen_ai.tool.call.arguments": "arguments"},
    "tool_results": {"gen_ai.tool.call.result": "result"},
    "action_arguments": {"butfor.action.arguments": "arguments"},
    "documents": {"gen_ai.retrieval.documents": '[{"id": id, "content": text}]'},
    "memory": {"butfor.memory.content": "content"},
}
_POLICY = """def allowed(proposal: butfor.Proposal) -> butfor.Decision:
    return butfor.Decision.allow("why it may")  # or .deny, .escalate

@butfor.action({name}, policy=allowed, policy_version=1)
def {function}(...): ..."""


@dataclass(frozen=True, slots=True)
class Advice:
    problem: str
    change: str
    snippet: str = ""
    place: MendPlace = "application"


Subjects = Sequence[str]


def _function(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else "the_tool"


def _each(subjects: Subjects, line: Callable[[str], str], between: str = "\n") -> str:
    return between.join(map(line, subjects[:_MOST_IN_A_SNIPPET]))


def _sorts(subjects: Subjects) -> str:
    return listed([sort.replace("_", " ") for sort in subjects])


def _content_off(emitter: Emitter, sorts: Subjects) -> Advice:
    problem = f"{emitter.name} sent no {' or '.join(sorts).replace('_', ' ')}."
    stated = [pair for sort in sorts for pair in _CONTENT_ATTRIBUTES[sort].items()]
    if emitter.content:
        by_hand = ", ".join(f"`{name}`" for name, _ in stated)
        change = f"Switch its content on, where the agent runs. If it is on already, set {by_hand} yourself."
        return Advice(problem, change, emitter.content)
    attributes = ", ".join(f'"{name}": json.dumps({value})' for name, value in stated)
    change = "Butfor knows no switch for that. State them on the span, from inside the call."
    return Advice(problem, change, on_the_span(attributes))


def _capture_policy(_: Emitter, sorts: Subjects) -> Advice:
    return Advice(
        f"The project's capture policy takes the {_sorts(sorts)} that are sent.",
        "If they may be kept, store them with `butfor capture set FILE`. Pseudonyms can still hide people.",
        "[content]\n"
        + _each(sorts, lambda sort: f'{sort} = {{ keep = "store", purpose = "Explain failures" }}'),
        "capture_policy",
    )


def _reconciler(table: str) -> Callable[[Emitter, Subjects], Advice]:
    def entry(name: str) -> str:
        query = "SELECT * FROM your_table WHERE your_column = :an_argument"
        return f'[{table}.{json.dumps(name)}]\nsource = "db"\nquery = "{query}"'

    return lambda _, tools: Advice(
        f"Only the agent's own record says what {listed(tools)} did.",
        "Declare a reconciler that reads the system that it writes to, and start the server with "
        "`--reconcilers FILE`. Or send what you find to `POST /api/v1/observations`.",
        '[sources.db]\nkind = "sql"\nurl = "${READONLY_URL}"\n\n' + _each(tools, entry, "\n\n"),
        "project",
    )


def _context(
    what: str, snippet: Callable[[Emitter], str], change: str
) -> Callable[[Emitter, Subjects], Advice]:
    def advice(emitter: Emitter, _: Subjects) -> Advice:
        is_by_hand = "get_current_span" in snippet(emitter) or "getActiveSpan" in snippet(emitter)
        return Advice(f"The runs state no {what}.", change + _AROUND * is_by_hand, snippet(emitter))

    return advice


def _no_usage(emitter: Emitter, _: Subjects) -> Advice:
    problem = f"{emitter.name} sent model calls with no count of tokens."
    if emitter.usage.startswith("butfor."):
        return Advice(problem, "State the usage inside `butfor.llm`.", emitter.usage)
    change = "A stream has them only if it is read to its end, and at OpenAI only if they are asked for."
    return Advice(problem, change, emitter.usage)


# Those whose advice depends on the library. Each library gets a mend of its own.
FITTED: dict[str, Callable[[Emitter, Subjects], Advice]] = {
    "content_off": _content_off,
    "no_user": _context("user", lambda emitter: emitter.user, "State the user and the session."),
    "no_tenant": _context(
        "tenant",
        lambda emitter: emitter.tenant,
        "If the agent serves several customers, state which. A key that is bound to a tenant does so too.",
    ),
    "no_release": _context("release", lambda emitter: emitter.release, "Set it at each deployment."),
    "no_prompt_version": _context(
        "version of their prompt",
        lambda emitter: emitter.prompt,
        "State it, or fetch the prompt with `butfor.prompt`, which does.",
    ),
    "no_usage": _no_usage,
    "no_model": lambda emitter, _: Advice(
        f"{emitter.name} sent model calls that name no model.",
        "State it on the call's span: `butfor.llm(model=...)` does, or else this.",
        on_the_span('"gen_ai.request.model": model'),
    ),
}

_ABOUT_SUBJECTS: dict[str, Callable[[Emitter, Subjects], Advice]] = {
    "capture_policy": _capture_policy,
    "no_observation": _reconciler("actions"),
    "no_tool_observation": _reconciler("tools"),
    "failed_observation": lambda _, tools: Advice(
        f"The source of truth was looked at for {listed(tools)}, and settled nothing.",
        "The run's explanation gives the reason. Mend the reconciler, or its access.",
        "butfor reconcile reconcilers.toml --check",
        "project",
    ),
    "no_decision": lambda _, tools: Advice(
        f"Nothing says who allowed {listed(tools)}.",
        "Wrap the function as an action with a policy; any framework still takes it as a tool. That needs "
        "`butfor.init(content_purpose=...)`. In other languages, send a span of stage `authorize`.",
        _POLICY.format(name=json.dumps(tools[0]), function=_function(tools[0])),
    ),
    "no_action_arguments": lambda _, tools: Advice(
        f"The spans of the action {listed(tools)} have no arguments.",
        "State them on the stage `normalize`, as `@butfor.action` does.",
        on_the_span('"butfor.action.arguments": json.dumps(arguments)'),
    ),
    "no_tool_spans": lambda _, tools: Advice(
        f"Only the model's messages show {listed(tools)}, so what the tool was really given is unknown.",
        "Instrument the framework as well as the model's client, or give each tool a span.",
        f"@butfor.tool({json.dumps(tools[0])})\ndef {_function(tools[0])}(...): ...",
    ),
    "unknown_effect": lambda _, tools: Advice(
        f"Nothing says whether {listed(tools)} can write.",
        "Declare each as `read` or `write`. That holds for past runs too.",
        _each(tools, lambda tool: f"butfor tools set {shlex.quote(tool)} read  # or write"),
        "project",
    ),
    "no_price": lambda _, models: Advice(
        f"There is no price for {listed(models)}.",
        "Set one, in US dollars for a million tokens. That holds for past runs too.",
        _each(
            models, lambda model: f"butfor prices set {shlex.quote(model)} --input-usd 0.40 --output-usd 1.60"
        ),
        "project",
    ),
}

_GENERAL = {
    "expired": Advice(
        "The project's retention has removed the content of these runs.",
        "Keep content for longer, or place a hold on the tasks that matter. What has gone stays gone.",
        "butfor retention set --content 90d",
        "retention",
    ),
    "dropped_by_policy": Advice(
        "The project's capture policy drops attributes of these spans, which may be those with the content.",
        "Look at the lists `drop` and `allow` under `[attributes]`.",
        "butfor capture",
        "capture_policy",
    ),
    "sdk_content_off": Advice(
        "Butfor's SDK sends digests in place of content, its own and that of other libraries.",
        "Say why content is needed.",
        'butfor.init("my-agent", content_purpose="explaining failures")  # or set BUTFOR_CONTENT_PURPOSE',
    ),
    "sdk_no_messages": Advice(
        "Steps of Butfor's SDK were given no messages.",
        "Hand them to the step, and give `butfor.init` a `content_purpose`.",
        "with butfor.llm(model=model, messages=messages) as call:\n    ...\n    call.set(reply=reply)",
    ),
    "sdk_no_tool_arguments": Advice(
        "Tool steps of Butfor's SDK were given no arguments.",
        "Use the decorator without `capture=False`, or hand them to the step.",
        "with butfor.tool(name, input=arguments) as call:\n    ...\n    call.set(output=result)",
    ),
    "sdk_no_documents": Advice(
        "Retrievals of Butfor's SDK were given no text of their documents.",
        "Give each document an `id` and its `content`.",
        'butfor.current_step().set(documents=[{"id": id, "content": text}])',
    ),
    "sdk_no_memory": Advice(
        "Reads of memory were given no content.",
        "Pass what was read.",
        "butfor.memory_read(key, revision=revision, content=content).end()",
    ),
    "no_memory_revision": Advice(
        "Reads of memory name no revision, so nothing shows which write they saw.",
        "Pass the revision to each read and write.",
        "butfor.memory_read(key, revision=revision, content=content).end()",
    ),
    "no_document_ids": Advice(
        "Retrieved documents have neither an id nor metadata, so their origin is unknown.",
        "Give each an `id`, or a source among its metadata, when it is indexed.",
    ),
    "no_reply": Advice(
        "The last model call is not a reply, and the run records no output.",
        "Return the reply from the outermost step, or state it.",
        on_the_span('"output.value": reply'),
    ),
    "no_kinds": Advice(
        "No span is known as a model call, a tool, a retrieval or an agent.",
        "If these runs are an agent's, instrument its framework, or say what each span is.",
        on_the_span('"butfor.kind": "tool"'),
    ),
    "no_enclosing_span": Advice(
        "Each model call is a trace of its own, so a run falls into pieces.",
        "Open one span around the whole job.",
        'with trace.get_tracer("app").start_as_current_span("handle_ticket"):\n    ...  # run the agent',
    ),
    "few_good_runs": Advice(
        f"Fewer than {ENOUGH_RUNS} of these runs ended without a fault, which is too few to compare with.",
        "Send more runs of the workflow, or mark good ones.",
        "butfor review TRACE_ID good",
        "project",
    ),
}

# One change mends both.
SAME_AS = {"sdk_no_tool_results": "sdk_no_tool_arguments", "sdk_no_action_arguments": "sdk_no_tool_arguments"}


def advice_for(code: str, emitter: Emitter, subjects: Subjects) -> Advice:
    if fitting := FITTED.get(code) or _ABOUT_SUBJECTS.get(code):
        return fitting(emitter, subjects)
    if code in _GENERAL:
        return _GENERAL[code]
    problem, _, change = sentence_for(code, subjects[0]).rpartition(". ")
    return Advice(f"{problem}.", change, place="project" if code == "sampled_out" else "application")
