"""Runs a prompt on the operator's models."""

import asyncio
from collections.abc import AsyncGenerator

from butfor.server.access.errors import ForbiddenError
from butfor.server.evaluation.service import Evaluation
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.playground.answers import PURPOSE, answer_of, complaint
from butfor.server.playground.batches import Batches
from butfor.server.playground.model import PlaygroundEvent, RecordedCall
from butfor.server.playground.recorded import recorded_call
from butfor.server.prompts.service import Prompts
from butfor.server.providers.conversation import Conversation
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.service import outcome
from butfor.server.providers.streaming import Piece
from butfor.server.store.errors import StoreUnavailableError
from butfor.templates import Template

HEARTBEAT_SECONDS = 15


class Playground:
    def __init__(self, parts: Parts, prompts: Prompts, evaluation: Evaluation) -> None:
        self._prompts = prompts
        self._traces = parts.traces
        self._trajectories = evaluation.trajectories
        self._providers = evaluation.judges.providers
        self.batches = Batches(parts, evaluation)
        parts.on_interrupt(self.batches.stop_all)
        parts.on_close(self.batches.join_all)

    def recorded_call(self, scope: Scope, trace_id: str, span_id: str) -> RecordedCall:
        def stored_prompt(name: str, version: int) -> Template | None:
            try:
                return self._prompts.template(scope, name, version)
            except (NotFoundError, ForbiddenError):
                return None

        run = self._trajectories.of_trace(scope, trace_id)
        if not (step := run.step_of(span_id)):
            raise NotFoundError(f"Trace {trace_id} has no model call with the span id {span_id}.")
        if step.kind != "llm":
            raise BadQuestionError(f"Span {span_id} is of the kind “{step.kind}”, and not a model call.")
        call = recorded_call(run, step, stored_prompt)
        spans = (node.span for node in self._traces.trace(scope, step.trace_id).nodes)
        if not any(one.requested_model or one.response_model for one in spans if one.span_id == step.span_id):
            call.model = None  # the step has only its span's name
        return call

    def choose(self, provider: str | None, model: str | None) -> tuple[str, str]:
        try:
            return self._providers.choose(provider, model)
        except ProviderError as error:
            raise BadQuestionError(str(error)) from None

    async def stream(
        self, scope: Scope, provider: str, model: str, conversation: Conversation
    ) -> AsyncGenerator[PlaygroundEvent | None]:
        """None marks a silence. Closing the stream hangs up on the endpoint."""
        pieces: asyncio.Queue[Piece | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def pass_on(piece: Piece | None) -> None:
            loop.call_soon_threadsafe(pieces.put_nowait, piece)

        try:
            call = self._providers.begin(scope, provider, model, conversation, PURPOSE, pass_on)
            call.add_done_callback(lambda _: pass_on(None))
            try:
                while True:
                    try:
                        async with asyncio.timeout(HEARTBEAT_SECONDS):
                            piece = await pieces.get()
                    except TimeoutError:
                        yield None
                        continue
                    if piece is None:
                        break
                    yield PlaygroundEvent(piece.type, piece.text, piece.call, piece.name)
            finally:
                call.cancel()
            yield PlaygroundEvent("answer", answer=answer_of(provider, outcome(call)))
        except ProviderError as error:
            yield PlaygroundEvent("error", complaint(provider, model, error), cause=error.cause)
        except StoreUnavailableError as error:
            yield PlaygroundEvent("error", f"{error}.", cause="unavailable")
