import pytest

from butfor.server.background import Job, share_for


@pytest.mark.parametrize(("lag_seconds", "share"), [(0, 0.01), (120, 0.01), (220, 0.1), (86_400, 0.2)])
def test_a_job_that_requests_have_left_far_behind_gets_more_time(lag_seconds, share):
    assert share_for(Job("register", iter, share_while_busy=0.01), lag_seconds) == pytest.approx(share)
