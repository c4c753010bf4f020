"""Calls a model through two libraries that record it. Prints the prompts that each call is marked with."""

import asyncio
import json
import sys

from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI, OpenAI
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

import butfor

PREFIX = "butfor.artifact.prompt."
unprompted = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "Why?"}]}
desk, summary = (butfor.prompt(name).render(question="Why?").openai() for name in sys.argv[1:])


def marks(spans):
    in_order = sorted(spans, key=lambda span: span.span.start_time)
    spans.clear()
    return [[name.removeprefix(PREFIX) for name in s.attributes if name.startswith(PREFIX)] for s in in_order]


async def together():
    create = AsyncOpenAI().chat.completions.create
    await asyncio.gather(create(**summary), create(**unprompted), create(**desk))


with butfor.record_spans(content=False) as spans:
    (opentelemetrys := OpenAIInstrumentor()).instrument()  # which records no messages
    create = OpenAI().chat.completions.create
    stream = create(**desk, stream=True)
    create(**unprompted)
    list(stream)
    asyncio.run(together())
    seen = {"opentelemetry": marks(spans)}
    opentelemetrys.uninstrument()

    LangChainInstrumentor().instrument()
    model = ChatOpenAI(model="gpt-4o-mini")
    model.invoke(unprompted["messages"])
    model.invoke(summary["messages"])
    model.batch([desk["messages"]] * 2)
    print(json.dumps(seen | {"langchain": marks(spans)}))
