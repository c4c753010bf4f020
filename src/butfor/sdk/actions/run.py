"""One action, from its proposal to what the user was told."""

import asyncio
import time
import uuid
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Generic, TypeVar, cast, get_args

from opentelemetry.trace import INVALID_SPAN_CONTEXT, get_current_span

from butfor.contract import attributes as names
from butfor.contract.kinds import ActionStage, Claim
from butfor.sdk.actions import attempts
from butfor.sdk.actions.attempts import Attempt
from butfor.sdk.actions.decisions import (
    ActionDenied,
    ActionHeld,
    ApprovalRequired,
    Decision,
    Proposal,
    decision_from,
)
from butfor.sdk.actions.declaration import KEY_PARAMETER, Declaration
from butfor.sdk.actions.evidence import Evidence
from butfor.sdk.actions.screening import Screen
from butfor.sdk.actions.stages import Reply, Stage
from butfor.sdk.content import Attributes
from butfor.sdk.coroutines import awaited, finished
from butfor.sdk.faults import Contained, warn
from butfor.sdk.guarding import GuardrailError, GuardrailEscalated
from butfor.sdk.interception import REPLAY, interceptor
from butfor.sdk.scope import IDENTITY, current_scope
from butfor.sdk.tokens import Carried
from butfor.sdk.values import as_json, plain, travels
from butfor.sdk.wrapping import is_async
from butfor.signatures import signature_of

R = TypeVar("R")
T = TypeVar("T")

_LONGEST_WAIT_SECONDS = 30
_WHOSE = (names.USER_ID, names.TENANT, names.PRINCIPAL)
_TOLD_TO_A_POLICY = ("task_id", "user", "tenant", "principal", "attestation")
_salting = Contained("tell how an action's digest is made")
_reading = Contained("read an action's receipt")


class ActionRun(Generic[R]):
    """One call of an action, from its proposal on, which may be decided and carried out later."""

    def __init__(self, declaration: Declaration, passed: Mapping[str, Any]) -> None:
        self.id = f"act-{uuid.uuid4().hex}"
        self.name = declaration.name
        self.arguments: dict[str, Any] = {}
        self.digest = ""
        self.idempotency_key: str | None = None
        self.decision: Decision | None = None
        self.attempts: list[Attempt] = []
        self._declaration = declaration
        self._passed = passed
        self._proposed: dict[str, Any] = {}
        self._evidence = Evidence(declaration)
        self._scope = current_scope()
        self._origin = INVALID_SPAN_CONTEXT
        self._screen = Screen()

    def __repr__(self) -> str:
        return f"<ActionRun {self.name} {self.id}>"

    @property
    def allowed(self) -> bool:
        if self._screen.refusal is not None:
            return False
        if self.decision is None:
            return self._declaration.options.get("policy") is None
        return self.decision.outcome == "allow"

    @property
    def proposal(self) -> Proposal:
        """What is to be decided. A run that was resumed no longer knows what the model `proposed`."""
        stated, salt = self._scope.attributes, None
        with _salting:
            salt = self._evidence.salt_for(self.arguments)
        return Proposal(
            action_id=self.id,
            name=self.name,
            arguments=dict(self.arguments),
            proposed=self._proposed,
            digest=self.digest,
            salt=salt,
            **{name: stated.get(IDENTITY[name]) for name in _TOLD_TO_A_POLICY},
        )

    def decide(self, decision: Decision) -> None:
        """Record a decision made after the policy's, which it replaces. A guardrail's block stands."""
        decision = decision_from(decision, self.id, self.digest)
        if self._screen.refusal is not None and decision.outcome != "deny":
            raise self._held()
        self.decision = decision
        self._stage("authorize", self._evidence.decision(self.decision, self.digest, by_policy=False)).end()

    def approve(self, reason: str | None = None, *, approver: str) -> None:
        """Record that a person has allowed it."""
        self.decide(Decision.allow(reason, approver=approver))

    def deny(self, reason: str | None = None, *, approver: str) -> None:
        """Record that a person has denied it."""
        self.decide(Decision.deny(reason, approver=approver))

    def execute(self) -> R:
        """Call the function, with retries. Raises `ActionHeld` unless the action is allowed."""
        return cast(R, self._execute() if self._declaration.is_async else finished(self._execute()))

    def enqueue(self, send: Callable[[str], T]) -> T:
        """Hand an allowed action to a worker: `send` puts the token that it is given on your queue."""
        if is_async(send):
            return cast(T, self._enqueue(send))
        return cast(T, finished(self._enqueue(send)))

    def claim(self, outcome: Claim, words: object = None) -> None:
        """Record what the user was told of this action."""
        if outcome not in get_args(Claim):
            warn("A claim is succeeded, failed or pending. Butfor cannot check %r.", outcome)
        attributes = {names.ACTION_ID: self.id, names.CLAIM: outcome}
        self._step(Reply, "reply", {"attributes": attributes, "output": words}).end()

    def token(self) -> str:
        """The action, its arguments, its key and its latest decision, for `resume` in another process.

        An argument that holds a withheld field, a secret or what JSON cannot hold must be given again.
        """
        shown = self._evidence.disclosure.arguments(self.arguments)
        whole = plain({name: value for name, value in self.arguments.items() if travels(value)})
        decision = self.decision
        key = self.idempotency_key
        state: dict[str, object] = {
            "id": self.id,
            "name": self.name,
            "arguments": {name: value for name, value in whole.items() if shown.get(name, shown) == value},
            "digest": self.digest,
            "salt": self._evidence.salt,
            "key": key if key and self._evidence.disclosure.text(key) == key else None,
            "decision": decision and {"id": decision.id, "outcome": decision.outcome},
        }
        if screened := self._screen.state():
            state["guardrails"] = screened
        if REPLAY.get():
            state["replayed"] = True
        here = get_current_span().get_span_context()
        is_inside = here.is_valid and current_scope().actions is self._scope.actions
        return Carried(here if is_inside else self._origin, self._scope.attributes, state).packed()

    def _step(self, kind: type[Stage], name: str, fields: Mapping[str, Any]) -> Stage:
        step = kind(name, fields)
        step.run, step.withheld = self, self._evidence.disclosure.values
        return step

    def _stage(self, stage: ActionStage | None, attributes: Attributes) -> Stage:
        common = {
            names.ACTION_ID: self.id,
            names.ACTION_NAME: self.name,
            names.ACTION_EFFECT: self._declaration.options.get("effect", "write"),
            names.ACTION_STAGE: stage,
        }
        name = f"{stage} {self.name}" if stage else self.name
        fields: dict[str, Any] = {"attributes": common | attributes}
        if self._declaration.guardrails:
            fields["guardrails"] = self._declaration.guardrails
        return self._step(Stage, name, fields)

    async def _begin(self, proposed: dict[str, Any], key: str | None, executes: bool) -> Any:
        """The span of the whole action, with the stages that run in this call inside it."""
        self._proposed = proposed
        self._take_over_unanswered()
        self._scope.actions.append(self)
        self._evidence.proposal(proposed)
        with self._stage(None, {}) as whole:
            self._origin = whole.span.get_span_context()
            proposal = self._stage("propose", {}).start()
            proposal.end_ns = time.time_ns()
            try:
                stop = await self._normalize(whole)
            finally:  # only now is it known which proposed values become withheld fields
                proposal.set(attributes=self._evidence.proposal(proposed)).end()
            whole.withheld = self._evidence.disclosure.values
            whole.set(attributes=self._evidence.postcondition(self.arguments))
            self._choose_key(key)
            if stop is None or isinstance(stop, GuardrailEscalated):
                await self._authorize()
            self._screen.enforce(self, stop)
            if executes and await self._may_leave(self._declaration.is_async):
                return await self._send()
        return None

    def _take_over_unanswered(self) -> None:
        """A model or a retry library that repeats an unanswered call is retrying that action."""
        for earlier in reversed(list(self._scope.actions)):
            if earlier._declaration is not self._declaration or not earlier.attempts:
                continue
            if any(
                earlier._scope.attributes.get(name) != self._scope.attributes.get(name) for name in _WHOSE
            ):
                continue
            last = earlier.attempts[-1]
            is_open = last.outcome == "unknown" and last.transport in ("timeout", "error")
            if is_open and as_json(earlier._proposed, sort_keys=True) == as_json(
                self._proposed, sort_keys=True
            ):
                self.id, self.idempotency_key = earlier.id, earlier.idempotency_key
                self.attempts, self._evidence = earlier.attempts, earlier._evidence
                return

    async def _normalize(self, whole: Stage) -> GuardrailError | None:
        normalize = self._declaration.normalize
        with self._stage("normalize", {}) as stage:
            self.arguments = self._declaration.defaults() | self._proposed
            if normalize is not None:
                wanted = signature_of(normalize).parameters
                passed = {name: value for name, value in self._passed.items() if name in wanted}
                self.arguments = dict(await awaited(normalize(**self.arguments, **passed)))
            request = self._evidence.request(self.arguments)
            stage.end_ns = time.time_ns()
            screening = await self._screen.proposed(self, whole)
            if screening.value is not self.arguments:
                self.arguments = screening.value
                request = self._evidence.request(self.arguments)
            self.digest = request.get(names.ACTION_DIGEST, "")
            stage.set(attributes=request)
        return screening.stop

    def _choose_key(self, given: str | None) -> None:
        if self._declaration.takes_key:
            derive = self._declaration.options.get("idempotency_key")
            derived = derive(self.arguments) if derive else None
            self.idempotency_key = str(given or derived or self.idempotency_key or self.id)

    async def _authorize(self) -> None:
        if (policy := self._declaration.options.get("policy")) is None:
            return
        proposal, replay = self.proposal, interceptor()

        async def ask() -> object:
            return await awaited(policy(proposal))

        with self._stage("authorize", {}) as stage:
            self.decision = Decision.deny("The policy raised an exception.")
            try:
                answer = await (replay.decision(self, ask) if replay else ask())
                self.decision = decision_from(answer, self.id, self.digest)
            finally:
                stage.set(attributes=self._evidence.decision(self.decision, self.digest, by_policy=True))

    def _held(self) -> ActionHeld:
        if self._screen.refusal is not None:
            return self._screen.blocked(self)
        reason = self.decision and self.decision.reason
        why = f": {self._evidence.disclosure.text(reason)}" if reason else "."
        if self.decision and self.decision.outcome == "deny":
            return ActionDenied(f"{self.name} was denied{why}", self)
        return ApprovalRequired(f"{self.name} awaits approval{why}", self)

    async def _may_leave(self, waits: bool) -> bool:
        if self.allowed:
            self._screen.enforce(self, await self._screen.leaving(self, waits))
        return self.allowed

    async def _execute(self) -> Any:
        if not await self._may_leave(self._declaration.is_async):
            raise self._held()
        return await self._send()

    async def _send(self) -> Any:
        return await self._screen.answered(self, await self._retried())

    async def _retried(self) -> Any:
        options = self._declaration.options
        wait = 0 if REPLAY.get() else options.get("retry_wait", 0.2)
        for _ in range(options.get("retries", 0)):
            try:
                return await self._attempt(self._call)
            except Exception as error:
                retry_on = options.get("retry_on")
                is_transient = isinstance(error, retry_on) if retry_on else attempts.went_unanswered(error)
                if not is_transient or self.attempts[-1].outcome == "committed":
                    raise
            await awaited((asyncio.sleep if self._declaration.is_async else time.sleep)(wait))
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)
        return await self._attempt(self._call)

    async def _call(self, attempt: Attempt) -> Any:
        declaration = self._declaration
        key = {KEY_PARAMETER: self.idempotency_key} if declaration.takes_key else {}
        result = await awaited(declaration.call({**self.arguments, **self._passed, **key}))
        if (read := declaration.options.get("receipt")) and attempt.outcome in (None, "committed"):
            with _reading:
                attempt.receipt = attempt.receipt or read(result)
        return result

    async def _enqueue(self, send: Callable[[str], Any]) -> Any:
        async def hand_over(attempt: Attempt) -> Any:
            result = await awaited(send(self.token()))
            attempt.queued()
            return result

        if not await self._may_leave(is_async(send)):
            raise self._held()
        return await self._attempt(hand_over, is_queueing=True)

    async def _attempt(
        self, act: Callable[[Attempt], Coroutine[Any, Any, Any]], is_queueing: bool = False
    ) -> Any:
        attempt = Attempt(len(self.attempts) + 1)
        self.attempts.append(attempt)
        request = self._evidence.request(self.arguments)
        departure = self._evidence.departure(attempt, self.idempotency_key)
        self._stage("intent", request | departure | self._evidence.postcondition(self.arguments)).end()
        failure = None
        with self._stage(
            "execute", departure | {names.ACTION_DIGEST: request.get(names.ACTION_DIGEST)}
        ) as stage:
            outer = attempts.running.set(attempt)
            try:
                if replay := interceptor():
                    result = await replay.attempt(self, attempt, lambda: act(attempt), is_queueing)
                else:
                    result = await act(attempt)
            except BaseException as error:
                failure = error
                raise
            finally:
                attempts.running.reset(outer)
                attempts.settle(attempt, failure)
                stage.set(attributes=self._evidence.answer(attempt))
            stage.set(output=result)
            return result
