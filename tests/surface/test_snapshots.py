import pytest

from surface.snapshots import Snapshot, demand, names

RELEASED = {"send", "send --to", "send --copy", demand("send", "--to")}


@pytest.mark.parametrize("name", names())
def test_the_surface_is_as_it_was_promised(name):
    if complaint := Snapshot.of(name).complaint():
        pytest.fail(complaint, pytrace=False)


@pytest.fixture
def changed(tmp_path):
    path = tmp_path / "mail.txt"
    Snapshot(path, frozenset(RELEASED)).record()
    return lambda facts: Snapshot(path, frozenset(facts))


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        (RELEASED - {"send --copy"}, "no longer: send --copy"),
        (RELEASED | {demand("send", "--copy")}, "newly: send demands --copy"),
    ],
)
def test_a_break_is_named_and_cannot_be_recorded(changed, facts, said):
    snapshot = changed(facts)
    assert snapshot.complaint() == f"This would break programs that rely on mail.txt:\n  {said}"
    with pytest.raises(SystemExit, match=said):
        snapshot.record()
    assert snapshot.kept() == RELEASED


@pytest.mark.parametrize(
    "facts",
    [
        RELEASED | {"send --sign"},
        RELEASED | {"fetch", "fetch --from", demand("fetch", "--from")},
        RELEASED - {demand("send", "--to")},
    ],
)
def test_any_other_change_has_to_be_recorded(changed, facts):
    snapshot = changed(facts)
    assert snapshot.complaint().startswith("Nothing broke. Run `make surface`")
    snapshot.record()
    assert snapshot.kept() == facts
    assert snapshot.complaint() == ""
