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

    data_dir: Path = Field(default_factory=lambda: user_data_path("butfor"))
    host: str = "127.0.0.1"
    port: int = Field(4318, ge=1, le=65535)
    grpc_port: int = Field(4317, ge=0, le=65535)
    admin_key: SecretStr | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    trusted_proxies: str = ""
    ingest_requests_per_second: int = Field(2000, ge=1)
    ingest_mib_per_second: int = Field(100, ge=1)
    encryption_key: SecretStr | None = None
    encryption_key_file: Path | None = None
    previous_encryption_key: SecretStr | None = None
    settle_seconds: float = Field(5, ge=0, le=86400)
    reconcilers: Path | None = None
    min_free_mib: int = Field(256, ge=0)
    metrics_key: SecretStr | None = None
    log_format: Annotated[LogFormat, BeforeValidator(str.lower)] = "text"
    log_level: Annotated[LogLevel, BeforeValidator(str.lower)] = "info"
    slow_request_seconds: float = Field(5, ge=0)
    shutdown_delay_seconds: float = Field(0, ge=0, le=300)
