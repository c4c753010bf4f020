"""An SMTP relay, as the server's settings or a destination give it."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, SecretStr, ValidationInfo, field_validator

SmtpSecurity = Literal["starttls", "tls", "none"]

_MAILBOX = re.compile(r"[\w!#$%&'*+/=^`{|}~-]+(\.[\w!#$%&'*+/=^`{|}~-]+)*@[\w-]+(\.[\w-]+)*", re.ASCII)
_HOST = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9A-Fa-f:]*:[0-9A-Fa-f.]*:[0-9A-Fa-f.:]*", re.ASCII)
_USUAL_PORTS: dict[SmtpSecurity, int] = {"starttls": 587, "tls": 465, "none": 25}


def _mailbox(text: str) -> str:
    if len(text) > 254 or not _MAILBOX.fullmatch(text := text.strip()):
        raise ValueError("give one plain mail address, such as ops@example.com")
    return text


def _host(text: str) -> str:
    if len(text) > 253 or not _HOST.fullmatch(text := text.strip()):
        raise ValueError("give a host's name or address alone, such as smtp.example.com")
    return text


def _login_text(text: str) -> str:
    if not (text.isascii() and text.isprintable() and len(text) <= 1000):
        raise ValueError("a login holds at most 1,000 printable ASCII characters")
    return text


def _password(secret: SecretStr) -> SecretStr:
    _login_text(secret.get_secret_value())
    return secret


Mailbox = Annotated[str, AfterValidator(_mailbox)]
Host = Annotated[str, AfterValidator(_host)]
Port = Annotated[int, Field(ge=1, le=65535)]
User = Annotated[str, AfterValidator(_login_text)]
Password = Annotated[SecretStr, AfterValidator(_password)]


@dataclass(frozen=True, slots=True)
class Relay:
    host: str
    sender: str
    security: SmtpSecurity = "starttls"
    port: int | None = None
    user: str = ""
    password: str = field(default="", repr=False)

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or _USUAL_PORTS[self.security]


def require_safe_login(user: str, security: SmtpSecurity) -> None:
    if user and security == "none":
        raise ValueError("a login is sent only over starttls or tls")


class MailSettings(BaseModel):
    smtp_host: Host | None = Field(None, description="The relay for [alerts](alerts.md) by mail.")
    smtp_port: Port | None = Field(
        None, description="Its port. Without it, 587 for starttls, 465 for tls and 25 for none."
    )
    smtp_security: SmtpSecurity = Field("starttls", description="How the connection to it is protected.")
    smtp_user: User = Field("", description="The user to log in as.")
    smtp_password: Password = Field(SecretStr(""), description="That user's password.")
    smtp_sender: Mailbox | None = Field(
        None, validate_default=True, description="The address that mail comes from."
    )

    @field_validator("smtp_user")
    @classmethod
    def _is_protected(cls, user: str, info: ValidationInfo) -> str:
        require_safe_login(user, info.data.get("smtp_security", "starttls"))
        return user

    @field_validator("smtp_sender")
    @classmethod
    def _goes_with_the_host(cls, sender: str | None, info: ValidationInfo) -> str | None:
        if "smtp_host" in info.data and bool(info.data["smtp_host"]) != bool(sender):
            raise ValueError("set both this and BUTFOR_SMTP_HOST, or neither")
        return sender

    def relay(self) -> Relay | None:
        if not (self.smtp_host and self.smtp_sender):
            return None
        password = self.smtp_password.get_secret_value()
        return Relay(
            self.smtp_host, self.smtp_sender, self.smtp_security, self.smtp_port, self.smtp_user, password
        )
