"""Each setting is also an environment variable: its name in capitals, after BUTFOR_."""

from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from butfor.server.ledger.settings import LedgerSettings
from butfor.server.outgoing.relay import MailSettings
from butfor.server.people.settings import SignInSettings
from butfor.server.providers.settings import ProviderSettings
from butfor.server.store.cluster.settings import ClusterSettings

LogFormat = Literal["text", "json"]
LogLevel = Literal["debug", "info", "warning", "error"]


class Settings(BaseSettings, SignInSettings, LedgerSettings, ProviderSettings, MailSettings, ClusterSettings):
    model_config = SettingsConfigDict(env_prefix="BUTFOR_", env_ignore_empty=True)

    data_dir: Path = Field(
        default_factory=lambda: user_data_path("butfor"),
        description="Where everything is stored. One server at a time can use a folder.",
    )
    host: str = Field(
        "127.0.0.1", description="The address to listen on. Any but a loopback address needs an admin key."
    )
    port: int = Field(4318, ge=1, le=65535, description="The port for OTLP over HTTP, the API and the pages.")
    grpc_port: int = Field(4317, ge=0, le=65535, description="The port for OTLP over gRPC; 0 turns it off.")
    admin_key: SecretStr | None = Field(
        None,
        description="Switches [sign-in](access.md) on, and manages every project. Beyond loopback it needs "
        "24 characters.",
    )
    tls_cert: Path | None = Field(None, description="A certificate chain in PEM, for TLS on both ports.")
    tls_key: Path | None = Field(None, description="The certificate's private key, in PEM.")
    trusted_proxies: str = Field(
        "",
        description="Addresses or networks, with commas between, whose `X-Forwarded-For` and "
        "`X-Forwarded-Proto` are believed.",
    )
    ingest_requests_per_second: int = Field(2000, ge=1, description="The rate limit of each key.")
    ingest_mib_per_second: int = Field(
        100, ge=1, description="The most that each key may send, once decompressed."
    )
    encryption_key: SecretStr | None = Field(None, description="Switches encryption at rest on, for good.")
    encryption_key_file: Path | None = Field(None, description="A file that holds that key instead.")
    previous_encryption_key: SecretStr | None = Field(None, description="Given once, to rotate the key.")
    settle_seconds: float = Field(
        5, ge=0, le=86400, description="The quiet time after which a task is explained in the background."
    )
    reconcilers: Path | None = Field(
        None, description="A file of [reconcilers](reconcilers.md) to run. `butfor reconcile` reads it too."
    )
    min_free_mib: int = Field(
        256, ge=0, description="Below this much free disk, new spans get a 503. Reading goes on."
    )
    metrics_key: SecretStr | None = Field(
        None,
        description="Opens [`/metrics`](health.md) and nothing else. Beyond loopback it needs 24 characters.",
    )
    log_format: Annotated[LogFormat, BeforeValidator(str.lower)] = Field(
        "text", description="How the log is written."
    )
    log_level: Annotated[LogLevel, BeforeValidator(str.lower)] = Field(
        "info", description="The least severe lines that are logged."
    )
    slow_request_seconds: float = Field(5, ge=0, description="A request that takes this long is logged.")
    shutdown_delay_seconds: float = Field(
        0,
        ge=0,
        le=300,
        description="How long a server that is told to stop goes on serving, with `/healthz` failing.",
    )
