"""Butfor's fixtures. Pytest loads this in every project, so the rest loads only when one is used."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from butfor.contract_tests import Watch
    from butfor.experiments.pytest_cases import CaseUnderTest
    from butfor.sdk.testing import RecordedSpans

_fail = partial(pytest.fail, pytrace=False)
_HOW = 'Mark the test with @pytest.mark.butfor_cases("FILE or DATASET"), and give it the fixture butfor_case.'


@pytest.fixture
def butfor_spans() -> Iterator["RecordedSpans"]:
    """The spans that end during the test, with content on. Nothing is sent."""
    from butfor.sdk.testing import record_spans

    with record_spans() as spans:
        yield spans


@pytest.fixture
def butfor_contract(request: pytest.FixtureRequest, butfor_spans: "RecordedSpans") -> Iterator["Watch"]:
    """Run the agent, then call its `check(FILE)`, to hold the spans against a contract."""
    from butfor.contract_tests import watching

    accepts, advice = request.config.getoption("butfor_accept"), "run pytest with --butfor-accept"
    with watching(butfor_spans, request.path.parent, accepts, advice) as watched:
        yield watched


@pytest.fixture
def butfor_case(request: pytest.FixtureRequest) -> "CaseUnderTest":
    """Each case of the file or dataset that the mark `butfor_cases` names. Call its `check(entry)`."""
    found: CaseUnderTest | str = getattr(request, "param", _HOW)
    if isinstance(found, str):
        pytest.fail(found, pytrace=False)
    return copy(found)  # another parameter may give the same case to several tests


def pytest_addoption(parser: pytest.Parser) -> None:
    purpose = "write the contracts of butfor_contract that are missing or broken"
    parser.getgroup("butfor").addoption("--butfor-accept", action="store_true", help=purpose)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "butfor_cases(source): one test for each case of a file or a dataset")


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """After a test has passed. One that checked nothing must not pass for one that did."""
    if (watched := getattr(item, "funcargs", {}).get("butfor_contract")) and not watched.is_checked:
        _fail("The test never checked its contract. Call butfor_contract.check(FILE).")
    if item.get_closest_marker("butfor_cases"):
        if (case := getattr(item, "funcargs", {}).get("butfor_case")) is None:
            _fail(_HOW)
        elif not case.is_checked:
            _fail("The test never ran its case. Call butfor_case.check(entry).")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    mark = metafunc.definition.get_closest_marker("butfor_cases")
    if mark is None or "butfor_case" not in metafunc.fixturenames:
        return
    from butfor.experiments.pytest_cases import cases_under_test

    source = next(iter((*mark.args, *mark.kwargs.values())), None)
    found = cases_under_test(source, metafunc.definition.path.parent, _fail) if source else _HOW
    if isinstance(found, str):  # pytest would skip a test with no parameters, and CI would stay green
        metafunc.parametrize("butfor_case", [found], ids=["no-cases"], indirect=True)
    else:
        metafunc.parametrize("butfor_case", found, ids=[one.case.id for one in found], indirect=True)
