"""Fills the other pages, once the first explanation is on the screen."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from butfor.client.replies import Run
from butfor.demo import calibration, evaluation, feedback, operations
from butfor.demo.alerts import watch_the_traffic
from butfor.demo.day import Parcels
from butfor.demo.drill import take_a_drill
from butfor.demo.server import DemoServer
from butfor.demo.stock.shift import send


def fill_pages(scratch: Path, server: DemoServer, runs: Sequence[Run], parcels: Parcels) -> None:
    """`runs` are those of the day, newest first. The server explains the last of the parcels afterwards."""
    client, first_runs = server.client, {run["keys"]["order"]: run for run in runs}
    evaluation.publish_prompts(client)
    evaluation.score_runs(client)
    send(parcels.first_week, client)
    feedback.pass_on_about_refunds(client, first_runs)
    with ThreadPoolExecutor() as pool:  # replays keep this process busy, and the rest the server
        meanwhile = pool.submit(_ask_of_the_server, scratch, server, first_runs)
        evaluation.try_fixes(client, first_runs)
        meanwhile.result()
    operations.resolve_the_fixed_incident(server)

    operations.erase_the_neighbour(client)
    watch_the_traffic(client)
    operations.thin_routine_runs(client)
    send(parcels.second_week, client)
    feedback.pass_on_about_parcels(client, [*parcels.first_week.runs, *parcels.second_week.runs])


def _ask_of_the_server(scratch: Path, server: DemoServer, first_runs: Mapping[str, Run]) -> None:
    operations.set_up(server, first_runs)
    calibration.save_judge(server.client)
    if server.has_scripted_model:  # the user's own is not called unasked
        calibration.calibrate(server.client, first_runs, scratch / "payments.sqlite")
    take_a_drill(server.client)
    server.client.capture.report()  # which stores what the server has sampled, for a folder that is kept
