"""Commands that turn answers into results."""

from typing import Annotated

import typer

from genrc.cli.common import Folder, next_step

commands = typer.Typer()


@commands.command()
def analyze(
    folder: Folder,
    images: Annotated[
        bool, typer.Option(help="Render each model's continuum, or give the statistics alone.")
    ] = True,
) -> None:
    """Exclude, fit each person's model, draw it, run the statistics and write the report.

    Example: `genrc analyze my-study`
    """
    from genrc.study.study import Study

    results = Study(folder).analyze(images=images)
    people = results.tables["participants"]
    kept = people[people.kept]
    typer.echo(f"{results}; {kept.signal.sum():,} show signal.")
    if len(kept) < len(people):
        typer.echo("The report says why the others were left out.")
    if len(ratings := results.tables.get("ratings", ())):
        typer.echo(f"Analysed {len(ratings):,} ratings.")
    typer.echo(f"Open the report in a browser: {results.report}")
    if len(ratings):
        next_step("make an archive to share", "export", folder)
    else:
        next_step("to validate the models by having them rated", "phase2", folder)
