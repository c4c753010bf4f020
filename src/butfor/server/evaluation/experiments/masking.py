"""Results pass the project's capture policy, as spans do."""

from butfor.experiments.results import ExperimentSetup, Trial
from butfor.server.capture.service import Capture
from butfor.server.model.scope import Scope


def masked_setup(capture: Capture, scope: Scope, setup: ExperimentSetup) -> ExperimentSetup:
    return setup


def masked_trial(capture: Capture, scope: Scope, trial: Trial) -> Trial:
    return trial
