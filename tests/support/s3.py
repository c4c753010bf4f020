"""A real S3 server, SeaweedFS, on free loopback ports."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support.clickhouse import free_ports

_BUILT = Path(__file__).parents[2] / "build/seaweedfs/bin"
_BUCKET = "butfor"
_LISTENERS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
# The pipe closes when the tests' process ends, however it ends.
_UNTIL_INPUT_ENDS = '"$@" & read -r _; kill -9 $!; wait'


class S3Server:
    """It takes no writes for its first 15 idle seconds. `new_prefix` and `wait` wait for that, so start
    it before the other servers. `kill` and `start` keep its ports and what it holds.
    """

    def __init__(self):
        self._weed = shutil.which("weed") or shutil.which("weed", path=_BUILT)
        if not self._weed:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("SeaweedFS (`weed`) is not installed")
        self._ports = dict(zip(_LISTENERS, free_ports(len(_LISTENERS)), strict=True))
        self.port = self._ports["s3.port"]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self._key_id, self._secret = secrets.token_hex(8), secrets.token_hex(16)

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="s3-"))
        keys = [{"accessKey": self._key_id, "secretKey": self._secret}]
        identity = {"name": "tests", "credentials": keys, "actions": ["Admin"]}
        (self._folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
        return self.start()

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)
        for part in "master", "volume", "filer", "s3":  # no option moves these
            Path(f"/tmp/seaweedfs-{part}-grpc-{self._ports[f'{part}.port.grpc']}.sock").unlink(
                missing_ok=True
            )

    def start(self):
        options = self._ports | {
            "dir": self._folder,
            "ip": "127.0.0.1",
            "master.telemetry": "false",
            "master.raftHashicorp": "true",
            "master.electionTimeout": "200ms",
            "master.heartbeatInterval": "100ms",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 32,
            "volume.minFreeSpace": "64MiB",
            "filer.localSocket": self._folder / "filer.sock",
            "s3": "true",
            "s3.config": "identities.json",
            "s3.iam": "false",
            "s3.port.iceberg": 0,
            "s3.localSocket": self._folder / "s3.sock",
        }
        command = [self._weed, "-logtostderr", "server", *(f"-{key}={one}" for key, one in options.items())]
        with (self._folder / "log").open("ab") as output:
            self._process = subprocess.Popen(
                ["sh", "-c", _UNTIL_INPUT_ENDS, "sh", *command],
                cwd=self._folder,
                env={"HOME": str(self._folder), "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )
        self._is_ready = False
        return self

    def wait(self):
        deadline = time.monotonic() + 90
        while not self._is_ready:
            assert time.monotonic() < deadline, (self._folder / "log").read_text()
            self._is_ready = self._takes_writes()
            time.sleep(0.2)

    def _takes_writes(self):
        """The first write makes the bucket, and passes although the next would have to wait."""
        from obstore.exceptions import BaseError

        try:
            for name in "first", "second":
                self._store("").put(name, b"ready")
        except (BaseError, FileNotFoundError):
            return False
        return True

    def kill(self):
        self._process.stdin.close()
        self._process.wait()

    def new_prefix(self):
        """The `s3_*` settings of an empty place."""
        self.wait()
        return {
            "s3_url": f"s3://{_BUCKET}/{secrets.token_hex(8)}",
            "s3_endpoint": self.endpoint,
            "s3_access_key_id": self._key_id,
            "s3_secret_access_key": self._secret,
        }

    def _store(self, prefix):
        from obstore.store import S3Store

        return S3Store(
            _BUCKET,
            prefix=prefix or None,
            endpoint=self.endpoint,
            aws_endpoint_url_s3=self.endpoint,
            access_key_id=self._key_id,
            secret_access_key=self._secret,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def store(self, settings):
        """obstore's view of a prefix, to alter what it holds."""
        return self._store(settings["s3_url"].removeprefix(f"s3://{_BUCKET}/"))

    def stored(self, settings):
        """By key, such as `blobs/PROJECT/ab/ab12…`, the bytes of all that a prefix holds."""
        store = self.store(settings)
        return {one["path"]: bytes(store.get(one["path"]).bytes()) for one in store.list().collect()}
