"""The command that builds Phase II."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import genrc
from genrc.cli.common import Folder, next_step

if TYPE_CHECKING:
    from genrc.study.phase2.building import Built

commands = typer.Typer()

_MOST_LISTED = 10


@commands.command()
def phase2(
    folder: Folder,
    images: Annotated[
        bool, typer.Option(help="Without images, only simulated people can rate.")
    ] = True,
    ids: Annotated[
        bool,
        typer.Option("--ids", help="Only print the platform ids to invite, or to keep out."),
    ] = False,
    links: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Only print personal links to the study at this address."),
    ] = None,
) -> None:
    """Build the rating phase from people's models, or list whom to invite to it.

    Example: `genrc phase2 my-study`
    """
    study = genrc.Study(folder)
    if ids:
        for platform_id in filter(None, study.invitations().platform_id):
            typer.echo(platform_id)
    elif links is not None:
        _print_links(study, links)
    else:
        built = study.phase2(images=images)
        _print_built(built)
        if built.simulated:
            next_step("have simulated people rate", "simulate", folder, "--participants 20")
        else:
            typer.echo("Check the rating-*.md texts and, for a platform, the exits in [phase2].")
            next_step("collect ratings", "serve", folder)


def _print_links(study: "genrc.Study", url: str) -> None:
    from genrc.core.tables import write_table

    table = study.invitations(url)
    if "link" not in table:
        raise genrc.GenrcError("New raters all use one link, which genrc serve prints.")
    with tempfile.TemporaryDirectory() as scratch:
        write_table(file := Path(scratch, "links.csv"), table)
        typer.echo(file.read_text(encoding="utf-8"), nl=False)


def _print_built(built: "Built") -> None:
    if built.design == "plain":
        typer.echo("People will rate the stimuli themselves.")
        return
    shown = built.items.status == "ok"
    makers = ", ".join(f"{count:,} in {name}" for name, count in built.makers.items()) or "none"
    kind = "simulated makers" if built.simulated else "makers"
    typer.echo(f"Phase II ({built.design}) has {shown.sum():,} images. Its {kind}: {makers}.")
    for (value, status), steps in built.items[~shown].groupby(["value", "status"]):
        typer.echo(f"Left out: {len(steps):,} at {value:+g} ({str(status).replace('-', ' ')}).")
    for person, problem in list(built.left_out.items())[:_MOST_LISTED]:
        typer.echo(f"Left out: {person} ({problem}).")
    if len(built.left_out) > _MOST_LISTED:
        typer.echo(f"Left out: {len(built.left_out) - _MOST_LISTED:,} more people.")
    if built.check_consent:
        typer.echo(
            f"{built.check_consent:,} makers agreed to a consent form of your own. "
            "Make sure that it covers showing their images to others."
        )
    if not built.simulated:
        to = (
            "keep out" if built.design == "new-raters" else "invite, or --links URL for their links"
        )
        typer.echo(f"Add --ids for the platform ids to {to}.")
