"""The command that turns photographs into a pool."""

from pathlib import Path
from typing import Annotated

import typer

import genrc
from genrc.core.errors import GenrcError

commands = typer.Typer()


@commands.command()
def invert(
    photos: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PHOTOS...", help="Portraits, or folders of them."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("pool"),
    generator: Annotated[
        str | None, typer.Option(help="The face generator.", show_default="default")
    ] = None,
    steps: Annotated[int, typer.Option(help="Steps of refinement; 0 for the encoder alone.")] = 50,
    samples: Annotated[int, typer.Option(help="How many faces the encoder learns from.")] = 2000,
    aligned: Annotated[
        bool, typer.Option("--aligned", help="The pictures are cropped already.")
    ] = False,
    predictor: Annotated[
        Path | None, typer.Option(help="dlib's shape_predictor_68_face_landmarks.dat.")
    ] = None,
    latents: Annotated[
        Path | None, typer.Option(help="In place of PHOTOS: latents that e4e or pSp made.")
    ] = None,
    ids: Annotated[
        Path | None, typer.Option(help="One id a line, for latents that carry none.")
    ] = None,
) -> None:
    """Turn photographs into a pool of latents, from which a study blends its stimuli.

    An interrupted run goes on where it stopped. Example: `genrc invert photos --out pool`
    """
    if bool(photos) == bool(latents) or (ids and not latents):
        raise GenrcError("Give either photographs, or --latents and perhaps their --ids.")
    if latents and not generator:
        raise GenrcError(
            "Say which generator the latents were made for. For the FFHQ encoders of e4e and "
            "pSp, add: --generator ffhq"
        )
    loaded = genrc.load_generator(generator or "default", precision="fast")
    if latents:
        pool = genrc.import_pool(loaded, latents, out, ids=ids)
    else:
        options = {"steps": steps, "samples": samples, "aligned": aligned, "predictor": predictor}
        pool = genrc.make_pool(loaded, photos or [], out, **options)
    skipped, poor = (pool.table[pool.table.status == status] for status in ("skipped", "poor fit"))
    for row in skipped.itertuples():
        typer.echo(f"Skipped {row.file}: {row.cause}.")
    if len(poor):
        typer.echo(f"Poor fits, which stimuli leave out: {', '.join(poor.id)}")
    typer.echo(f"Latents in the pool: {len(pool.table) - len(skipped):,}. See {pool.sheets[0]}.")
    typer.echo("If anyone has several photographs, say whose they are in stimuli.metadata.")
    if generator:
        typer.echo(f"The study's `generator` must be {generator} too.")
    typer.echo("Next, set this under [stimuli] in study.toml:")
    typer.echo(f'method = "pool"\nlatents = "{pool.file.resolve().as_posix()}"')
