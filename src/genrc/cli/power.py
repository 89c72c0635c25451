"""The command that plans a study."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import genrc

if TYPE_CHECKING:
    from genrc.study.analyzing.power import Power

commands = typer.Typer()

_HEADINGS = {
    "people": ("People", "{:,}"),
    "trials": ("Trials", "{:,}"),
    "accuracy": ("Accuracy", "{:.2f}"),
    "group_accuracy": ("Group's", "{:.2f}"),
    "signal": ("Signal", "{:.0%}"),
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
        _option("How many trials a block has, such as 100,200. Usually around the design's."),
    ] = None,
    condition: Annotated[
        str | None, _option("The condition to simulate, if not the first.")
    ] = None,
    block: Annotated[str | None, _option("Its block to simulate, if not the first.")] = None,
    angle: Annotated[
        float | None, _option("The degrees between two pictures that differ. Usually 30.")
    ] = None,
    split: Annotated[
        float | None, _option("The share of people in one of two groups. Usually 0.5.")
    ] = None,
    stability: Annotated[
        float | None, _option("How a private picture correlates between blocks. Usually 0.8.")
    ] = None,
    d: Annotated[
        float | None, _option("Cohen's d between two conditions' ratings. Usually 0.5.")
    ] = None,
    raters: Annotated[
        int | None, _option("New raters for each condition. Usually phase2.quota, or --people.")
    ] = None,
    reliability: Annotated[float | None, _option("Test-retest correlation. Usually 0.5.")] = None,
    shared: Annotated[
        float | None, _option("The share of a judgment that people have in common. Usually 0.3.")
    ] = None,
    other_reliability: Annotated[
        float | None, _option("The same as --reliability, for the other side of a comparison.")
    ] = None,
    other_shared: Annotated[
        float | None, _option("The same as --shared, for the other side of a comparison.")
    ] = None,
    excluded: Annotated[float | None, _option("The share who are excluded. Usually 0.1.")] = None,
    not_returning: Annotated[
        float | None, _option("The share who do not come back for Phase II. Usually 0.3.")
    ] = None,
    pay: Annotated[float | None, _option("Pay for an hour, in any currency. Usually 12.")] = None,
    fee: Annotated[float | None, _option("The platform's fee, as a share. Usually 0.33.")] = None,
    out: Annotated[Path | None, _option("The folder for the files. Usually DIR/power.")] = None,
) -> None:
    """Simulate a design's accuracy, power and cost, and draft its preregistration.

    Example: `genrc power my-study --people 20,40,80 --trials 100,300`
    """
    lists = {"people": people, "trials": trials}
    given = {
        **{name: typed and typed.replace(",", " ").split() for name, typed in lists.items()},
        "condition": condition,
        "block": block,
        "angle": angle,
        "split": split,
        "stability": stability,
        "d": d,
        "raters": raters,
        "reliability": reliability,
        "shared": shared,
        "other_reliability": other_reliability,
        "other_shared": other_shared,
        "excluded": excluded,
        "not_returning": not_returning,
        "pay": pay,
        "fee": fee,
    }
    assumed = {name: value for name, value in given.items() if value is not None}
    _show(genrc.power(folder, template=template, out=out, **assumed))


def _show(found: "Power") -> None:
    from genrc.core.settings.planning import PLANNED_TESTS

    powers = {name: (PLANNED_TESTS[name].heading, "{:.0%}") for name in found.tests}
    shown = _HEADINGS | powers | {"cost": ("Cost", "{:,.0f}")}
    stimuli = "stand-ins for the default faces" if found.stand_ins else "the study's stimuli"
    typer.echo(f"Simulated people judging “{found.label}”, on {stimuli}:")
    typer.echo(
        found.table.sort_values(["people", "trials"])[list(shown)].to_string(
            index=False,
            header=[heading for heading, _ in shown.values()],
            formatters={name: form.format for name, (_, form) in shown.items()},
        )
    )
    for name, finding in found.tests.items():
        typer.echo(f"{powers[name][0]}: the power to find that {finding}.")
    typer.echo("Real people are harder to model than these, so leave a margin.")
    typer.echo(f"A draft of a preregistration is in {found.preregistration}")
    typer.echo(f"Next, open the plot: {found.figure}")
