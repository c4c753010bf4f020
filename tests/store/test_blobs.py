"""One blob store, in a folder and in a bucket."""

import secrets
import socket
from types import SimpleNamespace

import pytest
from support.cluster import services

from butfor.server.model.scope import Scope
from butfor.server.store.blob_places import FolderPlace
from butfor.server.store.blobs import Blob, BlobStore
from butfor.server.store.cipher import Cipher
from butfor.server.store.cluster.blobs import BucketPlace, open_blobs
from butfor.server.store.cluster.settings import ClusterSettings
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.folder import DataFolder
from butfor.server.store.peers import Peers

SHOP, SHOPS = Scope("shop", "admin"), Scope("shops", "admin")
PICTURE, LETTER = Blob("image/png", secrets.token_bytes(3000)), Blob("text/plain", b"Dear Ada\n")


@pytest.fixture(scope="module")
def s3():
    return services().s3


@pytest.fixture(params=["folder", "bucket"])
def place(request, tmp_path):
    if request.param == "bucket":
        yield BucketPlace(ClusterSettings(**request.getfixturevalue("s3").new_prefix()))
    else:
        yield FolderPlace(folder := DataFolder(tmp_path))
        folder.close()


def opened(settings):
    return open_blobs(ClusterSettings(**settings), Cipher(), SimpleNamespace(peers=Peers()))


def test_a_blob_is_stored_once_for_each_owner_and_project_and_can_be_encrypted_later(place):
    blobs = BlobStore(place, Cipher(), Peers())
    adas, again, bobs = (blobs.put(SHOP, owner, PICTURE) for owner in ("ada", "ada", "bob"))
    other = blobs.put(SHOPS, "ada", LETTER)
    assert adas == again and sorted(blobs.ids(SHOP)) == sorted([adas, bobs])
    assert (blobs.get(SHOP, adas), blobs.get(SHOPS, other), blobs.get(SHOP, other)) == (PICTURE, LETTER, None)

    key = secrets.token_bytes(32)
    BlobStore(place, Cipher([key]), Peers()).encrypt_stored()
    assert [place.read(name)[:1] for name in place.keys(None)] == [b"\x01"] * 3
    encrypted = BlobStore(place, Cipher([key], accepts_plain=False), Peers())
    assert encrypted.get(SHOP, bobs) == PICTURE

    encrypted.delete_unused(SHOP, lambda: {bobs})
    assert sorted(name[-64:] for name in place.keys(None)) == sorted([bobs, other])


@pytest.mark.parametrize("look", [1, 2])
def test_a_blob_that_another_process_puts_during_a_collection_stays(place, look):
    collector, sender = BlobStore(place, Cipher(), Peers()), BlobStore(place, Cipher(), Peers())
    wanted, _ = sender.put(SHOP, "ada", PICTURE), sender.put(SHOP, "ada", LETTER)
    named, looks = set(), []

    def in_use():
        looks.append(set(named))
        assert sender.get(SHOP, wanted) == PICTURE
        if len(looks) == look:  # just too late for this look
            named.add(sender.put(SHOP, "ada", PICTURE))
        return looks[-1]

    collector.delete_unused(SHOP, in_use)
    assert named == {wanted} and list(place.keys(None)) == [f"shop/{wanted[:2]}/{wanted}"]


def test_a_collection_that_was_cut_short_loses_nothing_and_the_next_ends_it(place, tmp_path):
    blobs = BlobStore(place, Cipher(), Peers())
    wanted, unwanted = blobs.put(SHOP, "ada", PICTURE), blobs.put(SHOP, "ada", LETTER)
    with pytest.raises(StopIteration):
        blobs.delete_unused(SHOP, iter([set()]).__next__)
    assert blobs.get(SHOP, wanted) == PICTURE and set(blobs.ids(SHOP)) == {wanted, unwanted}
    if isinstance(place, FolderPlace):
        blobs.link_all(tmp_path / "backup")
        assert {path.name for path in (tmp_path / "backup").glob("*/*/*")} == {wanted, unwanted}

    blobs.delete_unused(SHOP, lambda: {wanted})
    assert list(place.keys(None)) == [f"shop/{wanted[:2]}/{wanted}"]


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"s3_url": "s3://another/x"}, "has no such bucket"),
        ({"s3_url": "butfor/x"}, "must look like s3://bucket/prefix"),
        ({"s3_secret_access_key": "guess"}, "refuses the keys"),
        ({"s3_access_key_id": "nobody"}, "refuses the keys"),
        ({"s3_access_key_id": ""}, "Set both"),
        ({"s3_secret_access_key": ""}, "Set both"),
        ({"s3_endpoint": "127.0.0.1:9000"}, "must look like https://host:port"),
        ({"s3_region": "eu.example.com/"}, "must be a name"),
    ],
)
def test_a_wrong_setting_is_named_at_the_start(s3, wrong, said):
    with pytest.raises(StoreUnavailableError, match=said):
        opened(s3.new_prefix() | wrong)


def test_the_environment_chooses_neither_host_nor_keys(s3, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        for name in "ENDPOINT", "ENDPOINT_URL", "ENDPOINT_URL_S3", "METADATA_ENDPOINT":
            monkeypatch.setenv(f"AWS_{name}", f"http://127.0.0.1:{other.getsockname()[1]}")
        for name in "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "BUCKET":
            monkeypatch.setenv(f"AWS_{name}", "other")
        monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
        blob_id = opened(settings := s3.new_prefix()).put(SHOP, "ada", LETTER)
        monkeypatch.undo()
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert list(s3.stored(settings)) == [f"blobs/shop/{blob_id[:2]}/{blob_id}"]


def test_a_bucket_out_of_reach_is_never_taken_for_an_empty_one(s3):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = s3.new_prefix() | {"s3_endpoint": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        blobs = BlobStore(BucketPlace(ClusterSettings(**settings)), Cipher(), Peers())
        for use in (
            blobs.check,
            lambda: blobs.put(SHOP, "ada", LETTER),
            lambda: blobs.get(SHOP, "ab" * 32),
            lambda: blobs.ids(SHOP),
        ):
            with pytest.raises(StoreUnavailableError, match="The object store does not answer"):
                use()
