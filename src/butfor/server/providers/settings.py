"""Model endpoints come from the environment or from a file, and from nowhere else."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from butfor.files import read_toml

DEFAULT_PROVIDER = "default"

Period = Literal["day", "month"]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Amount = Annotated[float, Field(ge=0, le=1e9)]


def _base_url(url: HttpUrl) -> HttpUrl:
    if url.username or url.password:
        raise ValueError("it holds a user name or password. Give the key apart from the address")
    return url


def _header_value(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("the key holds a character that HTTP does not allow")
    return SecretStr(text)


BaseUrl = Annotated[HttpUrl, AfterValidator(_base_url)]
Key = Annotated[SecretStr, AfterValidator(_header_value)]


class OperatorPrice(BaseModel):
    """USD per million tokens."""

    model_config = ConfigDict(extra="forbid")

    input: Amount
    output: Amount


class Endpoint(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: BaseUrl
    models: list[Name] = Field(min_length=1)
    key_variable: Name | None = None
    structured_output: Literal["json_schema", "json_object", "none"] = "json_schema"
    timeout: float = Field(default=60, gt=0, le=3600)
    retries: int = Field(default=2, ge=0, le=10)
    concurrency: int = Field(default=4, ge=1, le=64)
    max_output_tokens: int = Field(default=2048, ge=16, le=100_000)
    prices: dict[str, OperatorPrice] = Field(default_factory=dict)

    @field_validator("key_variable")
    @classmethod
    def _is_set(cls, variable: str) -> str:
        if not os.environ.get(variable, "").strip():
            # The value is left out, since it may be the key itself, put there by mistake.
            raise ValueError("it must name an environment variable that is set")
        _header_value(SecretStr(os.environ[variable]))
        return variable

    @property
    def key(self) -> str:
        return os.environ[self.key_variable].strip() if self.key_variable else ""


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    providers: dict[Name, Endpoint] = Field(min_length=1)


def read_endpoints(path: Path) -> dict[str, Endpoint]:
    try:
        return _File.model_validate(read_toml(path.expanduser())).providers
    except ValidationError as error:
        faults = "; ".join(map(_fault, error.errors()[:5]))
        raise ValueError(f"{path}: {faults}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).removesuffix('.')}") from None


def _fault(fault: Any) -> str:
    place = ".".join(map(str, fault["loc"]))
    if place == "providers":
        return "write each endpoint as a table with a name: [providers.NAME]"
    if fault["loc"][2:] in (("key",), ("api_key",)):
        return f"{place}: keep the key in an environment variable, and name that in key_variable"
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}"


class ProviderSettings(BaseModel):
    provider_url: BaseUrl | None = Field(
        None, description="An OpenAI-compatible endpoint for judges and the playground."
    )
    provider_key: Key | None = Field(None, description="The endpoint's key.")
    provider_models: str = Field(
        "", validate_default=True, description="The models that projects may use there, with commas between."
    )
    provider_timeout_seconds: float = Field(
        60, gt=0, le=3600, description="The time for one attempt at a call to it."
    )
    providers: Path | None = Field(None, description="A TOML file of further endpoints.")
    spend_cap_usd: Amount = Field(10, description="What each project may spend on models in a period.")
    spend_cap_tokens: int = Field(
        10_000_000, ge=0, description="The same in tokens, for models without a price."
    )
    spend_cap_period: Period = Field("day", description="The period of the spending cap.")

    @field_validator("provider_models")
    @classmethod
    def _go_with_the_url(cls, models: str, info: ValidationInfo) -> str:
        if "provider_url" in info.data and bool(info.data["provider_url"]) != bool(models.strip(", ")):
            raise ValueError("set both this and BUTFOR_PROVIDER_URL, or neither")
        return models

    @field_validator("providers")
    @classmethod
    def _can_be_read(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        if path and DEFAULT_PROVIDER in read_endpoints(path) and info.data.get("provider_url"):
            raise ValueError(f"the name “{DEFAULT_PROVIDER}” is taken by BUTFOR_PROVIDER_URL")
        return path

    def endpoints(self) -> dict[str, tuple[Endpoint, str]]:
        """By name, each with its key. The first is the default."""
        found = {}
        if self.provider_url:
            models = [name for name in self.provider_models.split(",") if name.strip()]
            endpoint = Endpoint(url=self.provider_url, models=models, timeout=self.provider_timeout_seconds)
            found[DEFAULT_PROVIDER] = (
                endpoint,
                self.provider_key.get_secret_value() if self.provider_key else "",
            )
        in_file = read_endpoints(self.providers) if self.providers else {}
        return found | {name: (endpoint, endpoint.key) for name, endpoint in in_file.items()}
