from collections.abc import Iterable, Sequence

from rich.console import Group
from rich.text import Text

from butfor.cli.views.layout import Listing, clipped, indented, joined, labelled, text
from butfor.cli.views.units import age, count
from butfor.client.guardrails import Figure, GuardrailActivation, GuardrailSummary

_TONES = {"good": "green", "bad": "bold red", "warn": "yellow", "plain": ""}
_VERDICTS = {"fail": "bold red", "error": "yellow", "unknown": "yellow"}


def figures(items: Iterable[Figure], with_unit: bool = False) -> Text:
    def number(one: Figure) -> str:
        return count(one["count"], one["unit"]) if with_unit else f"{one['count']:,}"

    return joined(
        *(text(f"{number(one)} {one['label']}", _TONES[one["tone"]]) for one in items if one["count"])
    )


def _entry(one: GuardrailSummary) -> Group:
    modes = (
        text("mode unknown" if mode == "unknown" else mode, "yellow" * (mode != "enforcing"))
        for mode in one["modes"]
    )
    targets = ", ".join(one["targets"]).replace("_", " ")
    facts = labelled(
        [
            ("Examined", f"{targets}, {count(one['activations']['count'], 'time')}"),
            ("In", clipped(", ".join(one["agents"]))),
            ("Verdicts", figures((one["passed"], one["failed"], one["errors"], one["unknown"]))),
            ("Enforced", figures(one["enforced"])),
            ("Not enforced", figures(one["unenforced"])),
        ]
    )
    version = text(f"version {one['version']}" if one["version"] else "no version", "dim")
    return Group(joined(text(one["name"], "bold"), version, *modes), indented(facts))


def guardrail_entries(guardrails: Sequence[GuardrailSummary]) -> list[Group]:
    return list(map(_entry, guardrails))


def guardrail_list(guardrails: Sequence[GuardrailSummary]) -> Group:
    hint = (
        "`butfor runs 'guardrail.name = NAME and guardrail.verdict = fail'` lists the runs that failed one."
    )
    return Group(*guardrail_entries(guardrails), "", text(hint, "dim"))


def activation_list(activations: Sequence[GuardrailActivation]) -> Listing:
    return Listing(
        ("Run", "When", "~Guardrail", "~Examined", "Verdict", "Enforced", "~Reason"),
        (
            (
                text(one["trace_id"], "cyan"),
                age(one["at"]),
                one["name"],
                one["subject"] or one["target"].replace("_", " "),
                text(one["verdict"], _VERDICTS.get(one["verdict"], "")),
                "shadow" if one["mode"] == "shadow" else one["enforced"],
                clipped(one["reason"] or ""),
            )
            for one in activations
        ),
    )
