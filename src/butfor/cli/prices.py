from typing import Annotated

import typer

from butfor.cli.options import AsJson, Url, connect, fail, group_url

prices = typer.Typer(invoke_without_command=True)

Model = Annotated[str, typer.Argument(metavar="MODEL", help="A model's name, or a prefix that ends in *.")]


@prices.callback()
def list_prices(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """List or set your own model prices."""
    if context.invoked_subcommand:
        return
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.layout import Listing, text

    with connect(url) as client:
        own = client.prices()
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
    context: typer.Context,
    model: Model,
    input_price: Annotated[float, typer.Option("--input", min=0, metavar="USD", help="Input tokens.")],
    output_price: Annotated[float, typer.Option("--output", min=0, metavar="USD", help="Output tokens.")],
    cache_read: Annotated[
        float | None,
        typer.Option(min=0, metavar="USD", help="Tokens read from the cache. Default: as input."),
    ] = None,
    cache_write: Annotated[
        float | None, typer.Option(min=0, metavar="USD", help="Tokens written to it. Default: as input.")
    ] = None,
    url: Url = None,
) -> None:
    """Set a model's price, in US dollars per million tokens."""
    with connect(url or group_url(context)) as client:
        client.set_price(
            model, input=input_price, output=output_price, cache_read=cache_read, cache_write=cache_write
        )
    typer.echo(f"{model!r} costs {_rate(input_price)} in and {_rate(output_price)} out, per million tokens.")


@prices.command("unset")
def unset_price(context: typer.Context, model: Model, url: Url = None) -> None:
    """Remove a price that you set."""
    with connect(url or group_url(context)) as client:
        if model not in (price["model"] for price in client.prices()):
            fail(f"You have set no price for {model!r}.", "`butfor prices` lists those that you have.")
        client.delete_price(model)
    typer.echo(f"Removed your price for {model!r}.")


def _rate(usd: float | None) -> str:
    if usd is None:
        return "as input"
    return f"${usd:,.2f}" if usd == round(usd, 2) else f"${usd:g}"
