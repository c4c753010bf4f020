"""Model endpoints, their spend, and second opinions."""

from rich.console import Group

from butfor.cli.views.layout import Listing, body, indented, joined, labelled, section, text
from butfor.cli.views.units import age, dollars, local_time
from butfor.client.judges import CitedStep, ProviderModel, ReadyRubric, SecondOpinion, Spend

_AGREEMENT = {
    "agrees": ("Agrees with the explanation", "green"),
    "same_category": ("Has the explanation's category, but another step", "yellow"),
    "same_step": ("Has the explanation's step, but another category", "yellow"),
    "disagrees": ("Disagrees with the explanation", "yellow"),
}


def models_view(models: list[ProviderModel]) -> Listing:
    rows = ((one["provider"], one["model"], "dollars" if one["is_priced"] else "tokens") for one in models)
    return Listing(("Provider", "Model", "Capped in"), rows)


def rubrics_view(rubrics: list[ReadyRubric]) -> Group:
    return Group(
        *(section(f"{one['name']} ({one['spec']['target']})", body(one["spec"]["rubric"])) for one in rubrics)
    )


def spend_view(spent: Spend) -> Group:
    totals = [
        ("Spent", f"{dollars(spent['usd'])} of {dollars(spent['cap_usd'])} a {spent['period']}"),
        ("Without a price", f"{spent['unpriced_tokens']:,} of {spent['cap_tokens']:,} tokens"),
        ("Starts again", local_time(spent["resets_at"])),
    ]
    rows = [
        (
            *(line["provider"], line["model"], line["purpose"].replace("_", " ")),
            *(f"{line['calls']:,}", f"{line['tokens']:,}", dollars(line["usd"] or None)),
        )
        for line in spent["lines"]
    ]
    table = Listing(("Provider", "~Model", "For", ">Calls", ">Tokens", ">Cost"), rows)
    return Group(labelled(totals), *(("", table) if rows else ()))


def _step(step: CitedStep) -> str:
    return f"{step['name']} ({step['span']['span_id']})"


def opinions_view(opinions: list[SecondOpinion]) -> Group:
    return Group(*map(_opinion, opinions))


def _opinion(opinion: SecondOpinion) -> Group:
    title = text("A model's opinion, not evidence", "bold")
    facts = [
        ("Cause", (opinion["category"] or "none found").replace("_", " ")),
        ("Began at", _step(opinion["origin"]) if opinion["origin"] else None),
        ("Reasoning", opinion["reasoning"]),
        ("Cites", ", ".join(map(_step, opinion["cited"]))),
        ("Not shown", opinion["cut"]),
    ]
    return Group(
        joined(title, opinion["model"], age(opinion["created_at"]), dollars(opinion["cost"])),
        indented(text(*_AGREEMENT[opinion["agreement"]])),
        indented(labelled(facts)),
        "",
    )
