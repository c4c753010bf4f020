"""Where a cluster keeps its data, and what one of its processes does."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

ProcessRole = Literal["ingest", "web", "worker"]

EVERY_ROLE: frozenset[ProcessRole] = frozenset(get_args(ProcessRole))


def _listed(roles: Any) -> Any:
    return roles.lower().replace(",", " ").split() if isinstance(roles, str) else roles


class ClusterSettings(BaseModel):
    roles: Annotated[frozenset[ProcessRole], NoDecode, BeforeValidator(_listed), Field(min_length=1)] = (
        EVERY_ROLE
    )
    postgres_url: SecretStr | None = None  # postgresql://user:password@host:5432/database
    clickhouse_url: SecretStr | None = None  # http://user:password@host:8123/database,http://…
    clickhouse_cluster: str = ""  # its name in `remote_servers`, if there are several nodes
    s3_url: str = ""  # s3://bucket/prefix
    s3_endpoint: str = ""
    s3_region: str = "us-east-1"
    s3_access_key_id: str = ""
    s3_secret_access_key: SecretStr | None = None

    @property
    def is_cluster(self) -> bool:
        return self.postgres_url is not None
