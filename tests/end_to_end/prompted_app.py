"""Answers each line of its input with a model call on its prompt, and says which prompt that was."""

import sys

import butfor

butfor.init("greeter", url=sys.argv[1])


@butfor.llm
def model(text):
    return text.upper()


for line in sys.stdin:
    name, _, who = line.strip().partition(" ")
    with butfor.agent("greeter", keys={"who": who}):
        prompt = butfor.prompt(name, fallback="Say hello to {{who}}.", refresh=0.05)
        said = model(prompt.render(who=who).text)
    print(prompt.version, prompt.source, said, flush=True)
    butfor.flush(0.1)
