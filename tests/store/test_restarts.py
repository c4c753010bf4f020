from store.restarted import listed_spans
from support.forked import in_a_fork
from support.spans import TestSpan, trace_request


def test_a_run_still_grows_after_a_restart_with_the_clock_set_back(tmp_path):
    root = TestSpan("run", {})
    assert in_a_fork(listed_spans, tmp_path, trace_request([root]), 3600) == 1
    assert in_a_fork(listed_spans, tmp_path, trace_request([root.child("late", {})]), 0) == 2
