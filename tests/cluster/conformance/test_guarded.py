"""Tests of the embedded server, run once more against a cluster with sign-in."""

import pytest
from privacy.conftest import admin
from privacy.test_retention import test_each_class_goes_in_turn_and_the_evidence_tells_the_story_to_the_last
from scores.conftest import desk
from scores.test_rules import test_live_rules_follow_new_runs_late_evidence_and_other_scores
from traffic.test_from_outside import *


@pytest.fixture(scope="module")
def guarded_server(cluster):
    return cluster


@pytest.fixture(scope="module")
def server(cluster):
    return cluster
