"""Where results go as they come in, so that an experiment can go on after it was killed."""

import json
import threading
from dataclasses import asdict
from http import HTTPStatus
from pathlib import Path
from typing import Any

from butfor.client import ButforError, Client
from butfor.contract.formats import too_new
from butfor.contract.jsontext import whole_characters
from butfor.experiments.results import Experiment, ExperimentSetup, Trial, known_fields
from butfor.files import whole_file

_MARK = "butfor_experiment"
_FORMAT = 1
_TOO_LARGE = "The run was too large for the server to keep."


class ResultsFile:
    """JSON Lines: the setup, then a trial on each line. A later line replaces one for the same run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._appending = threading.Lock()

    def is_new(self) -> bool:
        return not (self.path.exists() and self.path.stat().st_size)

    def read(self) -> Experiment:
        try:
            lines = self.path.read_text("utf-8-sig").split("\n")
        except OSError as error:
            raise ButforError(f"Cannot read {self.path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise ButforError(f"{self.path} is not a results file in UTF-8.") from None
        experiment, trials = None, {}
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                if experiment is None:
                    experiment = self._begun(json.loads(line))
                else:
                    trial = Trial.from_json(json.loads(line))
                    trials[trial.position, trial.repeat] = trial
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
                if experiment is None:
                    break
                if number < len(lines):  # the last, with no line break, was cut short by a kill
                    raise ButforError(f"Line {number} of {self.path} is not a trial's result.") from None
        if experiment is None:
            raise ButforError(f"{self.path} is not a results file, such as --results writes.")
        experiment.trials = list(trials.values())
        return experiment

    def _begun(self, header: dict[str, Any]) -> Experiment:
        if header[_MARK] > _FORMAT:
            raise ButforError(too_new(str(self.path), header[_MARK], _FORMAT))
        return Experiment(ExperimentSetup(**known_fields(ExperimentSetup, header)), id=header.get("id", ""))

    def write(self, experiment: Experiment) -> None:
        header = {_MARK: _FORMAT, "id": experiment.id, **asdict(experiment.setup)}
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with whole_file(self.path) as file:
                file.writelines(map(_line, [header, *(trial.to_json() for trial in experiment.trials)]))
        except OSError as error:
            raise ButforError(f"Cannot write {self.path}: {error.strerror}.") from None

    def add(self, trial: Trial) -> None:
        try:
            with self._appending, self.path.open("ab") as file:
                file.write(_line(trial.to_json()))
        except OSError as error:
            raise ButforError(f"Cannot write {self.path}: {error.strerror}.") from None


def _line(value: dict[str, Any]) -> bytes:
    return json.dumps(value).encode() + b"\n"


def read_results(path: str | Path) -> Experiment:
    """From the file that `run_experiment(results=...)` wrote, finished or not."""
    return ResultsFile(Path(path)).read()


def fetch_results(client: Client, experiment_id: str, *, brief: bool = False) -> Experiment:
    """`brief` leaves out inputs, outputs and trajectories, which a comparison does without."""
    summary = client.experiments.get(experiment_id)
    trials = [Trial.from_json(dict(one)) for one in client.experiments.trials(experiment_id, brief=brief)]
    setup = ExperimentSetup(**known_fields(ExperimentSetup, dict(summary["setup"])))
    return Experiment(setup, trials, summary["id"])


def send(client: Client, experiment_id: str, trial: Trial) -> None:
    whole = json.loads(whole_characters(json.dumps(trial.to_json(), ensure_ascii=False)), parse_constant=str)
    try:
        client.experiments.add_trials(experiment_id, [whole])
    except ButforError as error:
        if error.status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise
        content = dict.fromkeys(("input", "expected", "output", "trajectory"))
        client.experiments.add_trials(experiment_id, [whole | content | {"notes": [_TOO_LARGE]}])


class Keeper:
    """Keeps an experiment in a file, on a server, in both or in neither."""

    def __init__(self, path: Path | None, client: Client | None) -> None:
        self._file = ResultsFile(path) if path else None
        self._client = client

    def open(self, setup: ExperimentSetup, resume: bool) -> Experiment:
        """The experiment with the trials that it has so far."""
        experiment = self._from_file(setup, resume) or Experiment(setup)
        if self._client:
            self._join_server(self._client, experiment, resume)
        if self._file:
            self._file.write(experiment)
        return experiment

    def add(self, experiment: Experiment, trial: Trial) -> None:
        if self._file:
            self._file.add(trial)
        if self._client:
            send(self._client, experiment.id, trial)

    def _from_file(self, setup: ExperimentSetup, resume: bool) -> Experiment | None:
        if self._file is None or self._file.is_new():
            return None
        earlier, path = self._file.read(), self._file.path
        if resume and earlier.setup.fingerprint != setup.fingerprint:
            raise ButforError(
                f"{path} holds an experiment with other cases, criteria, entry, release or options, "
                "so this one cannot resume it. Name another file."
            )
        if not resume and 0 < len(earlier.trials) < earlier.setup.cases * earlier.setup.repeats:
            raise ButforError(
                f"{path} holds an unfinished experiment. "
                "Resume it with `butfor experiments run --resume`, or delete it."
            )
        return earlier if resume else None

    def _join_server(self, client: Client, experiment: Experiment, resume: bool) -> None:
        setup = experiment.setup
        if resume and not experiment.id:
            alike = (e for e in client.experiments.all() if e["setup"]["fingerprint"] == setup.fingerprint)
            experiment.id = next((one["id"] for one in alike), "")
        stored = fetch_results(client, experiment.id).trials if experiment.id else []
        experiment.id = experiment.id or client.experiments.create(asdict(setup))["id"]
        trials = {(trial.position, trial.repeat): trial for trial in stored}
        for trial in experiment.trials:
            there = trials.get((trial.position, trial.repeat))
            if there is None or (there.outcome == "unscored" and trial.outcome != "unscored"):
                send(client, experiment.id, trial)
            elif there.outcome != trial.outcome:
                continue
            trials[trial.position, trial.repeat] = trial
        experiment.trials = list(trials.values())
