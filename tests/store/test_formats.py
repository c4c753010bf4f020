"""A data folder that this version could harm is refused, with not a byte changed."""

import json
import shutil
import sqlite3
from contextlib import ExitStack, closing
from importlib.metadata import version

import pytest

from butfor.server.backups.erasure_list import list_in_folder
from butfor.server.migrating.source import open_source
from butfor.server.store.cipher import Cipher
from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.folder import DataFolder
from butfor.server.store.formats import FORMAT, REVISION
from butfor.server.store.keyring import OperatorKeys
from butfor.server.store.records import Records
from butfor.server.store.stores import Stores

OURS = f"This is Butfor {version('butfor')}, which reads up to"
OLD_ENGINE = {"format": 1, "version": "7.1.0", "engine": "1.1.0"}


def serve_with_a_new_key(path):
    Stores(path, 0, OperatorKeys("a key that would switch encryption on"))


def migrate(path):
    with ExitStack() as stack:
        open_source(path, OperatorKeys(), stack)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    Records(path := tmp_path_factory.mktemp("formats") / "records.sqlite", Cipher()).close()
    return path


@pytest.fixture
def folder(records, tmp_path):
    DataFolder(tmp_path).close()
    shutil.copy(records, tmp_path)
    (tmp_path / "scratch/left").write_text("which a start removes")
    return tmp_path


def refusal(use, folder):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    before = contents()
    with pytest.raises(UnusableFolderError) as raised:
        use(folder)
    assert contents() == before
    return str(raised.value)


@pytest.mark.parametrize("use", [serve_with_a_new_key, migrate, list_in_folder])
def test_a_newer_format_is_refused_whatever_else_its_manifest_holds(folder, use):
    (folder / "butfor.json").write_text(json.dumps({"format": 99, "version": "7.1.0", "engine": {}}))
    assert refusal(use, folder) == (
        f"The data folder {folder} has format 99, from a newer Butfor (7.1.0). {OURS} format {FORMAT}. "
        "Upgrade Butfor."
    )


@pytest.mark.parametrize("use", [serve_with_a_new_key, migrate, list_in_folder])
@pytest.mark.parametrize("was_killed", [False, True])
def test_newer_records_are_refused(folder, tmp_path_factory, use, was_killed):
    (folder / "butfor.json").write_text(json.dumps(OLD_ENGINE))
    with closing(sqlite3.connect(folder / "records.sqlite", isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        if was_killed:  # so the revision is only in the log
            folder = shutil.copytree(folder, tmp_path_factory.mktemp("killed") / "data")
    said = refusal(use, folder)
    assert f"has revision 9999, from a newer Butfor (7.1.0). {OURS} revision {REVISION}." in said


@pytest.mark.parametrize("revision", ["0000", "0", "27c6a30d7c24"])
def test_records_at_a_revision_of_another_line_are_refused(folder, revision):
    with closing(sqlite3.connect(folder / "records.sqlite", isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = ?", [revision])
    said = refusal(serve_with_a_new_key, folder)
    assert f"has revision '{revision}', which Butfor {version('butfor')} does not know" in said


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        (json.dumps({"format": 1, "engine": "99.1.0"}), f"99.1.0, and {version('chdb-core')} would hide"),
        (json.dumps({"format": 1, "engine": "next"}), "is damaged"),
        (json.dumps({"format": 0, "engine": "1.1.0"}), "is damaged"),
        ("{", "is damaged"),
    ],
)
def test_a_newer_engine_and_a_damaged_manifest_are_refused(folder, manifest, cause):
    (folder / "butfor.json").write_text(manifest)
    assert cause in refusal(serve_with_a_new_key, folder)


def test_opening_a_folder_stamps_it_with_the_present_versions(folder):
    (folder / "butfor.json").write_text(json.dumps(OLD_ENGINE))
    DataFolder(folder).close()
    stamp = {"format": FORMAT, "version": version("butfor"), "engine": version("chdb-core")}
    assert json.loads((folder / "butfor.json").read_text()) == stamp
