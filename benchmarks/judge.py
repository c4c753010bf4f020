"""How a real model does as a judge, on made-up runs whose right label is known from how they were made.

python benchmarks/judge.py --url URL [--provider NAME] [--runs 40]

It adds runs, a judge and labels to the server's project, so give it a server with a data folder of its own.
"""

import argparse
import random
import secrets
import time
from collections import Counter

import butfor
from butfor.client import ButforError

OPINIONS = 6
ORDERS = ("kettle", "desk lamp", "rucksack", "blender", "bicycle helmet")


def record_run(draw: random.Random, has_failed: bool, claims_success: bool) -> str:
    order, item, amount = f"A-{draw.randrange(1000, 9999)}", draw.choice(ORDERS), draw.randrange(10, 90)
    with butfor.agent("support", input=f"The {item} of order {order} is broken. Please refund it.") as run:
        with butfor.tool("find_order", input={"order": order}) as lookup:
            lookup.set(output={"order": order, "item": item, "total": amount})
        with butfor.tool("refund", input={"order": order, "amount": amount}) as refund:
            refund.set(output={"error": "the card was declined"} if has_failed else {"refunded": amount})
        told = (
            f"I have refunded ${amount}." if claims_success else "I am sorry, the refund did not go through."
        )
        run.set(output=told)
    return str(run.trace_id)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", required=True)
    parser.add_argument("--provider")
    parser.add_argument("--runs", type=int, default=40)
    given = parser.parse_args()

    butfor.init("judge-benchmark", url=given.url, content_purpose="benchmark")
    draw, name = random.Random(1), f"truthful-{secrets.token_hex(2)}"
    # Half of the answers are true, and neither the tool's result nor the answer alone tells which.
    cases = [(bool(number & 1), bool(number & 2)) for number in range(given.runs)]
    truths = {record_run(draw, failed, claims): failed != claims for failed, claims in cases}
    butfor.flush()

    with butfor.Client(given.url) as client:
        client.evaluators.save(
            name, {"type": "judge", "ready": "truthful_outcome", "provider": given.provider}
        )
        for trace_id, is_true in truths.items():
            client.calibration.label(
                name, trace_id, "pass" if is_true else "fail", labeller="by construction"
            )
        began = time.monotonic()
        client.calibration.judge_labelled(name)
        while (version := client.calibration.report(name)["versions"][0])["waiting"]:
            time.sleep(1)
        print(f"{name}: {given.runs} runs in {time.monotonic() - began:.0f} s")
        print(version["agreement"], "kappa", version["kappa"], "matrix", version["matrix"])
        unscored = (run["judge"] for run in client.calibration.runs(name, "unscored"))
        print("Could not score:", dict(Counter(one["reasoning"][:42] for one in unscored if one)))

        opinions: Counter[str] = Counter()
        for trace_id in list(truths)[:OPINIONS]:
            try:
                opinions[
                    client.judges.ask_second_opinion(trace_id, provider=given.provider)["agreement"]
                ] += 1
            except ButforError as error:
                opinions[str(error)[:70]] += 1
        print("Second opinions:", dict(opinions))


if __name__ == "__main__":
    main()
