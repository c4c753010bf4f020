"""`butfor prices`."""

from typing import Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import say
from butfor.cli.terminal import print_json, show

prices = group("Set your own model prices, which come before the bundled ones.")

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A model's name, or a prefix that ends in *.")]


@prices.command("list")
def list_prices(as_json: AsJson = False, url: Url = None) -> None:
    """List the prices that you have set."""
    from butfor.cli.views.layout import Listing, text

    with connect(url) as client:
        own = client.prices.all()
    if as_json:
        print_json(own)
    elif own:
        rows = (
            (one["model"], *map(_rate, (one["input"], one["output"], one["cache_read"], one["cache_write"])))
            for one in own
        )
        headings = ["~Model", ">Input", ">Output", ">Cache read", ">Cache write"]
        show(Listing(headings, rows), text("US dollars per million tokens.", "dim"))
    else:
        show("You have set no prices, so the bundled ones apply. `butfor prices set` adds one.", stderr=True)


@prices.command("set")
def set_price(
    model: Model,
    input_price: Annotated[
        float, typer.Option("--input-usd", min=0, metavar="USD", help="For input tokens.")
    ],
    output_price: Annotated[
        float, typer.Option("--output-usd", min=0, metavar="USD", help="For output tokens.")
    ],
    cache_read: Annotated[
        float | None,
        typer.Option(
            "--cache-read-usd",
            min=0,
            metavar="USD",
            help="For tokens read from the cache. Default: as input.",
        ),
    ] = None,
    cache_write: Annotated[
        float | None,
        typer.Option(
            "--cache-write-usd",
            min=0,
            metavar="USD",
            help="For tokens written to the cache. Default: as input.",
        ),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Set a model's price, in US dollars per million tokens."""
    with connect(url) as client:
        client.prices.set(
            model, input=input_price, output=output_price, cache_read=cache_read, cache_write=cache_write
        )
    price = {
        "input": input_price,
        "output": output_price,
        "cache_read": cache_read,
        "cache_write": cache_write,
    }
    sentence = f"{model!r} costs {_rate(input_price)} in and {_rate(output_price)} out, per million tokens."
    say({"model": model, **price}, sentence, as_json)


@prices.command("unset")
def unset_price(model: Model, as_json: AsJson = False, url: Url = None) -> None:
    """Remove a price that you set."""
    with connect(url) as client:
        if model not in (price["model"] for price in client.prices.all()):
            fail(f"You have set no price for {model!r}.", "`butfor prices` lists those that you have.")
        client.prices.delete(model)
    say({"model": model, "removed": True}, f"Removed your price for {model!r}.", as_json)


def _rate(usd: float | None) -> str:
    if usd is None:
        return "as input"
    return f"${usd:,.2f}" if usd == round(usd, 2) else f"${usd:g}"
