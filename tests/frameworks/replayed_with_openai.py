"""Records an async agent that uses OpenAI's SDK, replays it and runs an experiment. Prints what happened."""

import asyncio
import json

from openai import AsyncOpenAI

import butfor
from butfor.datasets import Case
from butfor.experiments import run_experiment
from butfor.replay import Change, run_once
from butfor.sdk.trajectories import trajectory_of

client, touched = AsyncOpenAI(), []


@butfor.tool(effect="read")
async def lookup_order(order_id: str) -> dict:
    touched.append("lookup_order")
    return {"paid": 59.9}


@butfor.tool(effect="read")
async def read_policy(topic: str) -> str:
    return "Refund in full."


@butfor.action
async def issue_refund(order_id: str, amount: float) -> str:
    touched.append("issue_refund")
    return "Done."


@butfor.agent
async def answer(question: str) -> str:
    tools = {tool.__name__: tool for tool in (lookup_order, read_policy, issue_refund)}
    messages = [{"role": "user", "content": question}]
    while True:
        reply = await butfor.llm().call_async(
            client.chat.completions.create, model="gpt-4o-mini", messages=[*messages]
        )
        if not (calls := reply.choices[0].message.tool_calls):
            return reply.choices[0].message.content
        asked = (tools[call.function.name](**json.loads(call.function.arguments)) for call in calls)
        messages += [{"role": "tool", "content": str(result)} for result in await asyncio.gather(*asked)]


with butfor.record_spans() as spans:
    said = asyncio.run(answer("Refund B-2001"))
recording = trajectory_of(spans)
runs = [
    run_once(answer, recording, replies="recorded"),
    run_once(answer, recording, change=Change("tool", "lookup_order", value={"paid": 12})),
]
expected = {"same": said, "other": "No."}
cases = [Case(name, recording.input, one, recording=recording) for name, one in expected.items()]
seen = {
    "replays": [(run.trajectory.output, run.recorded_calls, run.live_calls) for run in runs],
    "cases": {case.case_id: case.outcome for case in run_experiment(cases, answer, repeats=2).cases},
    "touched": touched,
}
print(json.dumps(seen))
