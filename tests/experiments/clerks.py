"""Small agents to experiment on. Their model is a function, and their world a list."""

import os
import threading
from pathlib import Path

import butfor
from butfor.datasets import Case
from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.experiments.results import Experiment, ExperimentSetup, Trial

touched = []

ANSWER = {"type": "answer"}


@butfor.tool(effect="read")
def price_of(item):
    touched.append(("read", item))
    return 99


@butfor.tool(effect="write")
def charge(item, price):
    touched.append(("write", item))


@butfor.llm(model="gpt-4o-mini", provider="openai", replay="live")
def think(words):
    if log := os.environ.get("CLERK_LOG"):
        with Path(log).open("a") as file:
            print(words, file=file)
    if words == os.environ.get("CLERK_HANGS_AT"):
        threading.Event().wait()
    if words == "outage":
        raise ConnectionError("the provider is down")
    butfor.current_step().set(input_tokens=1000, output_tokens=1000)
    return words


def shout(words):
    print("thinking")
    return think(words).upper()


def mumble(words):
    """Gets only short words right."""
    return think(words).upper() if len(words) < 4 else think(words)


def sell(item):
    price = price_of(think(item))
    charge(item, price)
    return f"{item}: {price}"


def words(*said):
    return [Case(word, word, word.upper(), [ANSWER]) for word in said]


def sale(price=None):
    step = TrajectoryStep("tool", "price_of", input={"item": "pot"}, output=price, outcome="done")
    return Case("pot", "pot", f"pot: {price or 99}", [ANSWER], Trajectory(steps=[step]) if price else None)


def experiment(repeats=1, not_run=0, cost=None, digests=None, **cases):
    """Each case is a letter for each run: p passes, f fails and u could not be scored."""
    outcomes = {"p": "pass", "f": "fail", "u": "unscored"}
    trials = [
        Trial(name, position, outcomes[letter], repeat, (digests or {}).get(name, ""), "why", cost=cost)
        for position, (name, letters) in enumerate(cases.items())
        for repeat, letter in enumerate(letters)
    ]
    return Experiment(ExperimentSetup("made", len(cases) + not_run, repeats), trials)
