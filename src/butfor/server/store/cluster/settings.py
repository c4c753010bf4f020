"""Where a cluster keeps its data, and what one of its processes does."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

ProcessRole = Literal["ingest", "web", "worker"]

EVERY_ROLE: frozenset[ProcessRole] = frozenset(get_args(ProcessRole))


def _listed(roles: Any) -> Any:
    return roles.lower().replace(",", " ").split() if isinstance(roles, str) else roles


class ClusterSettings(BaseModel):
    roles: Annotated[frozenset[ProcessRole], NoDecode, BeforeValidator(_listed), Field(min_length=1)] = Field(
        EVERY_ROLE, description="What this process does: some of ingest, web and worker, with commas between."
    )
    postgres_url: SecretStr | None = Field(
        None,
        description="`postgresql://user:password@host:5432/database`. It goes to libpq as it is, so it "
        "takes parameters such as `sslmode=verify-full`.",
    )
    clickhouse_url: SecretStr | None = Field(
        None,
        description="The HTTP or HTTPS address of every node, such as "
        "`http://user:password@host:8123/database`, with commas between. For a private "
        "authority, set `SSL_CERT_FILE`.",
    )
    clickhouse_cluster: str = Field(
        "", description="For several nodes, their cluster's name in `remote_servers`."
    )
    s3_url: str = Field("", description="`s3://bucket` or `s3://bucket/prefix`. The bucket must exist.")
    s3_endpoint: str = Field("", description="The store's address. Without it, Amazon's for the region.")
    s3_region: str = Field("us-east-1", description="The bucket's region.")
    s3_access_key_id: str = Field(
        "", description="The id of its access key. Butfor never asks a machine's metadata service."
    )
    s3_secret_access_key: SecretStr | None = Field(None, description="That key's secret.")
