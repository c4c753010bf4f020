"""False alarms and catches of a rule on a change, with its default settings, on simulated traffic.

python benchmarks/alert_changes.py

`tests/support/steady_traffic.py` describes the traffic. No server is needed.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.steady_traffic import false_alarms, share_caught

VOLUMES = (5, 100, 2000)
SHIFTS = (("error_rate", 10), ("run_latency", 4), ("cost", 4), ("runs", 0.1))


def main() -> None:
    print("Runs an hour on a weekday:".ljust(44), *(f"{volume:>6,}" for volume in VOLUMES))
    for metric in dict(SHIFTS):
        alarms = (false_alarms(metric, volume, 364, seed=7) for volume in VOLUMES)
        print(f"{metric}: false alarms in a year".ljust(44), *(f"{number:>6}" for number in alarms))
    for metric, times in SHIFTS:
        shares = (share_caught(metric, volume, times, 28, seed=7) for volume in VOLUMES)
        print(f"{metric} times {times}: caught in its first hour".ljust(44), *(f"{s:>6.0%}" for s in shares))


if __name__ == "__main__":
    main()
