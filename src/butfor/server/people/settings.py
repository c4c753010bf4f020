from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError, from_json
from pydantic_settings import NoDecode

from butfor.server.access.loopback import is_loopback
from butfor.server.model.scope import Right
from butfor.server.store.records import DEFAULT_PROJECT

PersonRole = Literal["viewer", "evaluator", "developer", "auditor", "admin"]


def _fault(message: str) -> PydanticCustomError:
    return PydanticCustomError("setting", "{message}", {"message": message})


class Rule(BaseModel):
    """Gives a role to whomever the identity provider puts in a group, or at an email domain, or both."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    group: str = ""
    domain: str = ""
    project: str = DEFAULT_PROJECT
    role: PersonRole
    tenant: str = ""
    without: list[Right] = []

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        self.domain = self.domain.removeprefix("@").lower()
        if not (self.group or self.domain):
            raise _fault("A rule needs a group or a domain")
        return self


def _rules(given: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(from_json(given) if isinstance(given, str) else given)
    except ValidationError as error:
        fault = error.errors()[0]
        place = [f"Rule {part + 1}" if isinstance(part, int) else part for part in fault["loc"][:2]]
        raise _fault(": ".join([*place, fault["msg"]])) from None
    except ValueError:
        raise _fault('It must be JSON, such as [{"domain": "example.com", "role": "viewer"}]') from None


def _origin(url: str) -> str:
    parts = urlsplit(url.strip().lower())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
        raise _fault("It must be an address without a path, such as https://butfor.example.com")
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"


def _issuer(url: str) -> str:
    url = url.strip().removesuffix("/.well-known/openid-configuration")
    parts = urlsplit(url)
    if not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))):
        raise _fault("It must start with https://, unless the provider is on this machine")
    return url


class SignInSettings(BaseModel):
    public_url: Annotated[str, AfterValidator(_origin)] | None = Field(
        None,
        description="The address that people type, such as `https://butfor.example.com`. Alerts link to it. "
        "Without it, the request's own.",
    )
    session_hours: float = Field(24, gt=0, le=24 * 365, description="How long a sign-in lasts.")
    oidc_issuer: Annotated[str, AfterValidator(_issuer)] | None = Field(
        None, description="The URL of an OpenID Connect provider; HTTPS unless on loopback."
    )
    oidc_client_id: str = Field(
        "", validate_default=True, description="The id that Butfor is registered with there."
    )
    oidc_client_secret: SecretStr | None = Field(None, description="The secret of that registration.")
    oidc_name: str = Field("single sign-on", description="The button says “Continue with” and this.")
    oidc_scopes: str = Field(
        "openid email profile", description="Add the scope that brings groups, if the provider has one."
    )
    oidc_groups_claim: str = Field(
        "groups", description="The claim that lists groups. It may be a path, such as `realm_access.roles`."
    )
    oidc_trust_email: bool = Field(
        False, description="Take an address that comes with no `email_verified` as verified."
    )
    oidc_rules: Annotated[list[Rule], NoDecode, WrapValidator(_rules)] = Field(
        [], description="JSON: [who gets which role](access.md) with no invitation."
    )
    passwords: bool = Field(
        True, description="`false` leaves the identity provider and keys as the only ways in."
    )

    @field_validator("oidc_client_id")
    @classmethod
    def _goes_with_an_issuer(cls, client_id: str, info: ValidationInfo) -> str:
        if "oidc_issuer" in info.data and bool(client_id) != bool(info.data["oidc_issuer"]):
            raise _fault("Set both this and BUTFOR_OIDC_ISSUER, or neither")
        return client_id.strip()
