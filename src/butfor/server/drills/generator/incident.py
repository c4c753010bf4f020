"""A day of made-up work in which one task went wrong."""

from dataclasses import dataclass
from random import Random
from typing import get_args

from butfor.server.drills.generator.faults import Fault
from butfor.server.drills.generator.task import CustomerTask
from butfor.server.drills.generator.world import World
from butfor.server.model.drill import AnswerKey
from butfor.server.model.explanation import Category
from butfor.server.model.raw import RawSpan
from butfor.server.model.task import Observation
from butfor.server.model.time import MINUTE

_TASKS = 16
_LEAST_EARLIER_TASKS = 8


@dataclass(frozen=True, slots=True)
class MadeUpIncident:
    spans: list[RawSpan]
    observations: list[Observation]
    trace_id: str
    symptom: str
    key: AnswerKey


def choose_fault(random: Random, category: Category | None) -> Fault:
    category = category or random.choice(get_args(Category))
    return random.choice([fault for fault in Fault if fault.value.category == category])


def make_up(random: Random, fault: Fault, now_ns: int) -> MadeUpIncident:
    world, truth = World(random), fault.value
    place = random.randrange(_LEAST_EARLIER_TASKS, _TASKS - 1)
    are_large = random.sample([number % 2 == 0 for number in range(_TASKS)], _TASKS)
    tasks = []
    for number, is_large in enumerate(are_large):
        start_ns = now_ns - int(((_TASKS - number) * 70 + random.uniform(0, 50)) * MINUTE)
        tasks.append(CustomerTask(world, start_ns, is_large, fault if number == place else None))
    faulty, business = tasks[place], world.business
    symptom = random.choice(truth.complaints).format(
        payment=business.payment, key=business.key, id=faulty.key
    )
    key = AnswerKey([truth.component, *truth.shares_blame], faulty.authority, truth.final_state, truth.cause)
    return MadeUpIncident(world.spans, world.observations, faulty.trace_id, symptom, key)
