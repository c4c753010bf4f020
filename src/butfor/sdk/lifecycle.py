"""Starting and stopping the SDK."""

import atexit
import os
from collections.abc import Sequence

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from butfor.contract import attributes as names
from butfor.sdk import frameworks, settings
from butfor.sdk.content import Attributes, ContentPolicy, frozen, thawed
from butfor.sdk.export.cleaning import Cleaner, Mask
from butfor.sdk.export.sender import EXIT_SECONDS, Sender
from butfor.sdk.faults import Contained, warn
from butfor.sdk.guarding import Guards
from butfor.sdk.interception import REPLAY
from butfor.sdk.runtime import OwnProvider, Runtime
from butfor.sdk.wrapping import listed


def init(
    service: str | None = None,
    *,
    instrument: str | Sequence[str] = (),
    release: str | None = None,
    environment: str | None = None,
    url: str | None = None,
    key: str | None = None,
    content_purpose: str | None = None,
    digest_key: str | bytes | None = None,
    mask: Mask | None = None,
    spool_dir: str | os.PathLike[str] | None = None,
    spool_bytes: int = settings.DEFAULT_SPOOL_BYTES,
    tracer_provider: trace.TracerProvider | None = None,
) -> None:
    """Start sending spans to a Butfor server: the SDK's own, and those of every other library.

    Call it after the application has set its own tracer provider, if it has one. `instrument` names the
    libraries whose installed instrumentation to switch on, such as "langgraph" or "openai_agents". Prompts,
    results and documents are sent only when `content_purpose` says why. A second call replaces the first.
    """
    with Contained("start, so nothing will be recorded"):
        settings.Stated.address = settings.Address(url, key, spool_dir)
        is_under_test = Runtime.active is not None and not isinstance(Runtime.active.destination, Sender)
        if REPLAY.get():
            provider_to_join(tracer_provider, {})  # without one, other libraries would make no spans
        elif not is_under_test:
            shutdown()
            stated = {
                names.SERVICE: settings.setting(service, "SERVICE"),
                names.RELEASE: settings.setting(release, "RELEASE"),
                names.ENVIRONMENT: settings.setting(environment, "ENVIRONMENT"),
            }
            resource = {name: value for name, value in stated.items() if value}
            url, key = settings.server_url(url), settings.setting(key, "KEY")
            folder = settings.spool_folder(spool_dir, url, key)
            content = ContentPolicy(_purpose(content_purpose), settings.digest_key_for(digest_key, folder))
            cleaner = Cleaner(content, mask, resource)
            sender = Sender(url, key, cleaner, folder, spool_bytes)
            Runtime.active = Runtime(provider_to_join(tracer_provider, resource), content, cleaner, sender)
            sender.start()
        with Contained("read `instrument`, which takes a library's name or a list of them"):
            frameworks.instrument(listed(instrument or ()), tracer_provider)


def _purpose(given: object) -> str:
    purpose = settings.setting(given, "CONTENT_PURPOSE")
    if purpose.lower() in ("true", "false", "on", "off", "yes", "no", "none", "0", "1"):
        warn("Butfor leaves content off: %r is not a purpose. Say why content is recorded.", purpose)
        return ""
    return purpose


def provider_to_join(given: trace.TracerProvider | None, resource: Attributes) -> TracerProvider:
    provider = _found_or_made(given, resource)
    if Guards.watcher is not None:
        Guards.watcher.join(provider)
    return provider


def _found_or_made(given: trace.TracerProvider | None, resource: Attributes) -> TracerProvider:
    found = given or trace.get_tracer_provider()
    if isinstance(found, TracerProvider):
        return found
    own = OwnProvider(resource=Resource.create(resource), shutdown_on_exit=False)
    if isinstance(found, trace.ProxyTracerProvider):
        trace.set_tracer_provider(own)
    else:
        warn("Butfor cannot join a %s, so it sends only its own spans.", type(found).__name__)
    return own


def flush(timeout: float = 10.0) -> bool:
    """Send what has ended so far. False if the server has not taken it all within `timeout` seconds."""
    runtime = Runtime.active
    return runtime is None or REPLAY.get() is not None or runtime.destination.flush(timeout)


def shutdown(timeout: float = EXIT_SECONDS) -> bool:
    """Flush, leave in the spool what the server did not take, and stop. It runs by itself at exit."""
    runtime = Runtime.active
    if runtime is None or REPLAY.get():
        return True
    if isinstance(runtime.destination, Sender):
        Runtime.active = None
    return runtime.destination.stop(timeout)


def content_digest(content: object) -> str | None:
    """The digest that stands for this content in spans while content is off. None before `init`."""
    return Runtime.active.content.digest(thawed(frozen(content))) if Runtime.active else None


def _after_fork() -> None:
    if Runtime.active is not None:
        Runtime.active.destination.reset()


atexit.register(shutdown)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
