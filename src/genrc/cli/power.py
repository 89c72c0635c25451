"""The command that plans a study."""

from pathlib import Path
from typing import Annotated

import typer

import genrc

commands = typer.Typer()

_HEADINGS = {
    "people": ("People", "{:,}"),
    "trials": ("Trials", "{:,}"),
    "accuracy": ("Accuracy", "{:.2f}"),
    "group_accuracy": ("Group's", "{:.2f}"),
    "signal": ("Signal", "{:.0%}"),
    "power_valid": ("Power: valid", "{:.0%}"),
    "power_own": ("Power: own", "{:.0%}"),
    "cost": ("Cost", "{:,.0f}"),
}


def _option(help: str) -> typer.models.OptionInfo:
    return typer.Option(help=help, show_default=False)


@commands.command()
def power(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The study whose design to simulate.")
    ] = None,
    template: Annotated[str | None, typer.Option(help="A template, in place of a study.")] = None,
    people: Annotated[
        str | None, _option("How many to recruit to each condition. Usually 5,10,20,40,80.")
    ] = None,
    trials: Annotated[
        str | None,
        _option("How many faces each sorts, such as 100,200. Usually around the design's."),
    ] = None,
    condition: Annotated[
        str | None, _option("The condition to simulate, if not the first.")
    ] = None,
    reliability: Annotated[float | None, _option("Test-retest correlation. Usually 0.5.")] = None,
    shared: Annotated[
        float | None, _option("The share of a judgment that people have in common. Usually 0.3.")
    ] = None,
    excluded: Annotated[float | None, _option("The share who are excluded. Usually 0.1.")] = None,
    not_returning: Annotated[
        float | None, _option("The share who do not come back for Phase II. Usually 0.3.")
    ] = None,
    pay: Annotated[float | None, _option("Pay for an hour, in any currency. Usually 12.")] = None,
    fee: Annotated[float | None, _option("The platform's fee, as a share. Usually 0.33.")] = None,
    out: Annotated[Path | None, _option("The folder for the files. Usually DIR/power.")] = None,
) -> None:
    """Simulate a design through both phases: accuracy, power and cost, by people and trials.

    Example: `genrc power my-study --people 20,40,80 --trials 100,300`
    """
    given = {
        "people": people and people.replace(",", " ").split(),
        "trials": trials and trials.replace(",", " ").split(),
        "condition": condition,
        "reliability": reliability,
        "shared": shared,
        "excluded": excluded,
        "not_returning": not_returning,
        "pay": pay,
        "fee": fee,
    }
    assumed = {name: value for name, value in given.items() if value is not None}
    found = genrc.power(folder, template=template, out=out, **assumed)
    table = found.table.sort_values(["people", "trials"]).dropna(axis=1, how="all")
    shown = {name: heading for name, heading in _HEADINGS.items() if name in table}
    stimuli = "stand-ins for the default faces" if found.stand_ins else "the study's stimuli"
    typer.echo(f"Simulated people judging “{found.assumptions.condition}”, on {stimuli}:")
    typer.echo(
        table[list(shown)].to_string(
            index=False,
            header=[heading for heading, _ in shown.values()],
            formatters={name: form.format for name, (_, form) in shown.items()},
        )
    )
    typer.echo("Real people are harder to model than these, so leave a margin.")
    typer.echo(f"Next, open the plot: {found.figure}")
