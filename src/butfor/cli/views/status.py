from rich.console import Group
from rich.filesize import decimal

from butfor.cli.views.layout import Cell, Listing, bullet, clipped, joined, labelled, section, text
from butfor.cli.views.reconcilers import reconcilers_view
from butfor.cli.views.units import age, count, duration
from butfor.client.reconciliation import ReconcilerList
from butfor.client.replies import Cluster, JobHealth, Limit, ServerStatus

_BEHIND_SECONDS = 60


def status_view(url: str, server: ServerStatus, reconcilers: ReconcilerList, notices: Group) -> Group:
    disk, received, trouble = server["disk"], server["last_received_at"], server["store_error"]
    cluster, backed_up = server["cluster"], server["last_backup_at"]
    on_disk = f"{decimal(disk['used_bytes'])} used, {decimal(disk['free_bytes'])} free"
    facts: list[tuple[str, Cell]] = [
        ("Set-up", "cluster" if cluster else "embedded"),
        ("Store", text(trouble, "bold red") if trouble else text("healthy", "green")),
        ("Holds", f"{count(server['traces'], 'run')}, {count(server['spans'], 'span')}"),
        ("Last received", age(received) if received else "nothing since it started"),
        ("Lists trail by", duration(server["lag_seconds"] * 1000) if server["lag_seconds"] else None),
        ("Disk", None if cluster else on_disk),
        ("OTLP/gRPC", f"port {server['grpc_port']}" if server["grpc_port"] else "off"),
        ("Last backup", None if cluster else age(backed_up) if backed_up else "none"),
        ("Trial", "a restored copy: it sends no alert and forwards nothing" if server["is_trial"] else None),
        ("Jobs", _jobs(server["jobs"])),
        ("Started", None if cluster else age(server["started_at"])),
    ]
    senders = [
        (
            clipped(one["service"]),
            clipped(one["emitter"]),
            one["dialect"],
            f"{one['spans']:,}",
            age(one["last_at"]),
        )
        for one in server["senders"]
    ]
    refusals = (
        bullet(
            joined(
                text(one["reason"], "red"), count(one["count"], "time"), age(one["last_at"]), one["example"]
            )
        )
        for one in server["refusals"]
    )
    sender_table = Listing(["~Service", "~Emitter", "Dialect", ">Spans", ">Last"], senders)
    return Group(
        joined(text(f"Butfor {server['version']}", "bold"), text(url, "cyan")),
        "",
        labelled(facts),
        notices,
        *(_cluster(cluster) if cluster else ()),
        section("Senders", *([sender_table] if senders else [])),
        section("Refused", *refusals),
        reconcilers_view(reconcilers),
        section("Models without a price (see `butfor prices set`)", *map(bullet, server["unpriced_models"])),
        section("Limits", labelled((limit["name"], _amount(limit)) for limit in server["limits"])),
    )


def _cluster(cluster: Cluster) -> list[Group]:
    processes = [
        (
            clipped(one["host"] or one["id"]),
            ", ".join(one["roles"]),
            one["version"],
            age(one["started_at"]),
            text(one["obstacle"], "red") if one["obstacle"] else text("ready", "green"),
        )
        for one in cluster["processes"]
    ]
    stores = [
        (
            one["name"],
            one["holds"],
            _size(one["used_bytes"]),
            _size(one["free_bytes"]),
            text(one["fault"], "red") if one["fault"] else text("answers", "green"),
        )
        for one in cluster["stores"]
    ]
    return [
        section("Warnings", *(bullet(text(warning, "yellow")) for warning in cluster["warnings"])),
        section("Processes", Listing(["Process", "Roles", "Version", ">Started", "State"], processes)),
        section("Stores", Listing(["Store", "Holds", ">Used", ">Free", "State"], stores)),
    ]


def _size(amount: int | None) -> str:
    return "" if amount is None else decimal(amount)


def _jobs(jobs: list[JobHealth]) -> Cell:
    if not jobs:
        return text("none runs", "red")
    troubles = [
        text(f"“{job['name']}” fails. {job['error']}", "red")
        if job["error"]
        else text(f"“{job['name']}” is {duration(job['lag_seconds'] * 1000)} behind", "yellow")
        for job in jobs
        if job["error"] or job["lag_seconds"] >= _BEHIND_SECONDS
    ]
    return Group(*troubles) if troubles else text(f"all {len(jobs)} keep up", "green")


def _amount(limit: Limit) -> str:
    if limit["unit"] == "bytes" and limit["value"] % 2**20 == 0:
        return f"{limit['value'] / 2**20:,.0f} MiB"
    return f"{limit['value']:,.15g} {limit['unit']}"
