"""Routes for the destinations of alerts, and for what was sent to them."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field, SecretStr, StringConstraints, model_validator

from butfor.server.access.errors import ForbiddenError
from butfor.server.alerts.model import AlertDestination, Delivery, DeliveryState, DestinationKind
from butfor.server.api.inputs import Body, HexId
from butfor.server.api.logged import note_made
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import WholeProject, needs
from butfor.server.api.services import Scoped, Served
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.outgoing import relay as smtp
from butfor.server.outgoing.addresses import checked_headers, checked_url

router = APIRouter()

Name = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$")]


class MailRelay(Body):
    host: smtp.Host
    sender: smtp.Mailbox
    security: smtp.SmtpSecurity = "starttls"
    port: smtp.Port | None = None
    user: smtp.User = ""
    password: smtp.Password = SecretStr("")

    @model_validator(mode="after")
    def _is_protected(self) -> Self:
        smtp.require_safe_login(self.user, self.security)
        return self


class _Reach(Body):
    url: SecretStr | None = None
    headers: dict[str, SecretStr] | None = None
    recipients: Annotated[list[smtp.Mailbox], Field(max_length=50)] | None = None
    relay: MailRelay | None = None

    def settings(self) -> dict[str, Any]:
        given: dict[str, Any] = {}
        try:
            if self.url is not None:
                given["url"] = checked_url(self.url.get_secret_value())
            if self.headers is not None:
                given["headers"] = checked_headers({k: v.get_secret_value() for k, v in self.headers.items()})
        except ValueError as error:
            raise BadQuestionError(f"{str(error)[:1].upper()}{str(error)[1:]}.") from None
        if self.recipients is not None:
            given["recipients"] = list(dict.fromkeys(self.recipients))
        if relay := self.relay:
            given["relay"] = smtp.Relay(
                **relay.model_dump(exclude={"password"}), password=relay.password.get_secret_value()
            )
        return given


class NewAlertDestination(_Reach):
    """A webhook takes `url` and `headers`, Slack `url`, and mail `recipients` and perhaps its own `relay`."""

    name: Name
    kind: DestinationKind


class AlertDestinationChange(_Reach):
    """What is left out stays, but a new `url` drops the headers. A `relay` of null means the server's."""

    paused: bool | None = None


async def _manager(scope: Scoped) -> Scope:
    if not scope.manages_server:
        raise ForbiddenError("Only who manages the server can say where it sends alerts.")
    return scope


Manager = Annotated[Scope, Depends(_manager)]


@router.get("/alert-destinations", response_model=Page[AlertDestination], dependencies=needs("configure"))
def list_alert_destinations(scope: WholeProject, services: Served) -> Response:
    """No secret is among what they show."""
    return JsonReply(Page(services.alerts.destinations.all(scope)))


@router.post(
    "/alert-destinations", response_model=AlertDestination, status_code=201, dependencies=needs("govern")
)
def create_alert_destination(
    new: NewAlertDestination, request: Request, scope: Manager, services: Served
) -> Response:
    """The reply holds a webhook's signing secret, which is not shown again."""
    made = services.alerts.destinations.add(scope, new.name, new.kind, new.settings())
    note_made(request, made.name)
    return JsonReply(made, 201)


@router.patch("/alert-destinations/{name}", response_model=AlertDestination, dependencies=needs("govern"))
def change_alert_destination(
    name: str, change: AlertDestinationChange, scope: Manager, services: Served
) -> Response:
    """What waits for it is tried at once. A paused one keeps its queue."""
    given = ({"relay": None} if "relay" in change.model_fields_set else {}) | change.settings()
    return JsonReply(services.alerts.destinations.change(scope, name, given, change.paused))


@router.delete("/alert-destinations/{name}", status_code=204, dependencies=needs("govern"))
def delete_alert_destination(name: str, scope: Manager, services: Served) -> None:
    """It leaves every rule, and what waits for it fails."""
    services.alerts.destinations.remove(scope, name)


@router.post(
    "/alert-destinations/{name}/secret", response_model=AlertDestination, dependencies=needs("govern")
)
def renew_webhook_secret(name: str, scope: Manager, services: Served) -> Response:
    """For a day, notices are signed with the last secret too."""
    return JsonReply(services.alerts.destinations.renew_secret(scope, name))


@router.post("/alert-destinations/{name}/test", response_model=Delivery, dependencies=needs("govern"))
def test_alert_destination(name: str, scope: Manager, services: Served) -> Response:
    """Sends a notice now. The reply says how that went."""
    return JsonReply(services.alerts.destinations.test(scope, name))


@router.get("/alert-deliveries", response_model=Page[Delivery], dependencies=needs("traces", "evidence"))
def list_deliveries(
    scope: WholeProject,
    services: Served,
    state: DeliveryState | None = None,
    alert_id: HexId | None = None,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """Newest first."""
    return JsonReply(services.alerts.destinations.deliveries(scope, state, alert_id, cursor, limit))


@router.post(
    "/alert-deliveries/{delivery_id}/retry",
    response_model=Delivery,
    dependencies=needs("configure", "evidence"),
)
def retry_delivery(delivery_id: HexId, scope: Scoped, services: Served) -> Response:
    """With the same id. One that waits is tried now, and any other joins the queue again."""
    return JsonReply(services.alerts.destinations.send_again(scope, delivery_id))
