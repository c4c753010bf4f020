"""Where a cluster keeps its data."""

from pydantic import BaseModel, SecretStr


class ClusterSettings(BaseModel):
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
