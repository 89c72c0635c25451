"""Commands that run a study and look after it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import genrc
from genrc.cli.common import Folder, next_step

if TYPE_CHECKING:
    from genrc.experiment.status import Person, Status

commands = typer.Typer()

_MOST_LISTED = 20


@commands.command()
def serve(
    folder: Folder,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    workers: Annotated[int, typer.Option(min=1, max=64, help="How many processes serve.")] = 1,
    new_secret: Annotated[
        bool,
        typer.Option("--new-secret", help="Replace the researcher's, preview and pilot links."),
    ] = False,
) -> None:
    """Run the task and the researcher's page.

    Example: `genrc serve my-study --port 8080`
    """

    def ready(links: dict[str, str]) -> None:
        typer.echo(f"The study is at     {links['participants']}")
        typer.echo(f"A short preview     {links['preview']}")
        if "phase2_participants" in links:
            typer.echo(f"Phase II is at      {links['phase2_participants']}")
            typer.echo(f"Its preview         {links['phase2_preview']}")
        typer.echo(f"Researcher's page   {links['researcher']}  (keep this link secret)")
        typer.echo("Press Ctrl+C to stop. Answers are saved as they are given.")

    genrc.Study(folder).serve(port, host, workers=workers, new_secret=new_secret, ready=ready)
    next_step("see who took part", "status", folder)


@commands.command()
def simulate(
    folder: Folder,
    participants: Annotated[int, typer.Option(help="How many people take the study.")],
    url: Annotated[str | None, typer.Option(help="Go through the server at this address.")] = None,
    reliability: Annotated[
        float | None, typer.Option(help="Their test-retest correlation, 0.6 unless given.")
    ] = None,
    shared: Annotated[
        float | None, typer.Option(help="The share of each mind that a condition has in common.")
    ] = None,
    pace: Annotated[
        float | None, typer.Option(help="With --url, the seconds between a person's answers.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Erase earlier simulated people first.")
    ] = False,
    phase: Annotated[
        int | None, typer.Option(help="1 or 2. Once Phase II is built, 2 unless replacing.")
    ] = None,
) -> None:
    """Have simulated people take the study. They count only while it has no real ones.

    Example: `genrc simulate my-study --participants 20`
    """
    done = genrc.Study(folder).simulate(
        participants,
        url=url,
        reliability=reliability,
        shared=shared,
        pace=pace,
        replace=replace,
        phase=phase,
    )
    typer.echo(
        f"{done.participants:,} simulated people gave {done.answers:,} "
        f"{'answers' if done.phase == 1 else 'ratings'} "
        f"in {done.seconds:.1f} s."
    )
    if waits := sorted(done.waits):
        typer.echo(
            f"99% were acknowledged within {waits[len(waits) * 99 // 100] * 1000:,.0f} ms. "
            f"{done.retries:,} requests had to be sent again."
        )
    now = genrc.Study(folder).status().of_phase(done.phase)
    if now and "simulated" in now.others:
        typer.echo("The study has real people, so simulated ones are left out of its results.")
        next_step("see who counts", "status", folder)
    else:
        next_step("fit their models" if done.phase == 1 else "make the report", "analyze", folder)


@commands.command()
def status(
    folder: Folder,
    person: Annotated[
        str | None, typer.Option("--id", help="Look up a platform id or a participant id.")
    ] = None,
    pay: Annotated[
        bool, typer.Option("--pay", help="Print only the platform ids of all who finished.")
    ] = False,
    phase: Annotated[
        int, typer.Option(min=1, max=2, help="With --pay, 2 lists those who came for Phase II.")
    ] = 1,
) -> None:
    """Show people by condition and state, look one up, or list whom to pay.

    Example: `genrc status my-study --pay > to-pay.txt`
    """
    from genrc.study.folder import StudyFolder

    now = genrc.Study(folder).status()
    if pay:
        for platform_id in now.owed_for(phase):
            typer.echo(platform_id)
    elif person is not None:
        _print_found(now.find(person), person)
    else:
        _print_overview(now, "--pay")
        if now.phase2:
            typer.echo("\nPhase II")
            _print_overview(now.phase2, "--pay --phase 2")
        if now.answers:
            next_step("make the report", "analyze", folder)
        elif StudyFolder(folder).stimuli_file.exists():
            next_step("collect answers", "serve", folder)
        else:
            next_step("make the faces", "stimuli", folder)


def _print_overview(now: "Status", to_list: str) -> None:
    width = max(len(name) for name in ("condition", *now.conditions))
    states = next(iter(now.conditions.values()))
    typer.echo("condition".ljust(width) + "".join(f"{state:>10}" for state in states))
    for name, counts in now.conditions.items():
        typer.echo(name.ljust(width) + "".join(f"{count:>10}" for count in counts.values()))
    given = "answers" if now.phase == 1 else "ratings"
    typer.echo(f"\n{now.answers:,} {given}{' from simulated people' if now.simulated else ''}.")
    if now.quota:
        typer.echo(f"Each condition needs {now.quota} people.")
    if now.median_minutes is not None:
        typer.echo(f"Finishing takes a median of {now.median_minutes:.1f} minutes.")
    if now.others:
        typer.echo(f"Not counted: {', '.join(f'{n} {kind}' for kind, n in now.others.items())}.")
    if worrying := now.worrying:
        typer.echo(f"\n{len(worrying)} may need attention, newest first:")
        for person in worrying[::-1][:_MOST_LISTED]:
            typer.echo(f"  {_named(person)}: {'; '.join(person.concerns)}")
    if now.to_pay:
        typer.echo(f"\n{len(now.to_pay)} to pay or credit. Add {to_list} to list them.")
    if away := now.not_returned:
        more = ", ..." if len(away) > _MOST_LISTED else "."
        typer.echo(f"\n{len(away)} yet to return: {', '.join(away[:_MOST_LISTED])}{more}")


def _print_found(found: "list[Person]", name: str) -> None:
    if not found:
        typer.echo(f"Nobody with the id {name!r} has consented to this study.")
    for person in found:
        task = f"{'in' if person.phase == 1 else 'rating'} {person.condition}"
        typer.echo(f"{_named(person)}, {person.source}, {task}: {person.state}.")
        typer.echo(f"{person.saved} of {person.length} answers in {person.minutes:.1f} minutes.")
        typer.echo(f"Shown the completion code: {'yes' if person.code_shown else 'no'}.")
        if person.concerns:
            typer.echo(f"Concerns: {'; '.join(person.concerns)}.")
        typer.echo(f"Their personal link is the study's address followed by {person.link}")


def _named(person: "Person") -> str:
    return person.participant + (f" ({person.platform_id})" if person.platform_id else "")


@commands.command()
def backup(
    folder: Folder,
    to: Annotated[
        Path | None, typer.Argument(help="A .zip file or a folder. DIR/backups unless given.")
    ] = None,
) -> None:
    """Copy settings, texts, stimuli and answers to a zip file, even during collection.

    Example: `genrc backup my-study monday.zip`
    """
    made = genrc.Study(folder).backup(to)
    typer.echo(f"Wrote {made.path} with {made.people:,} people and {made.answers:,} answers.")
    typer.echo("Next, copy it to another machine. Unzipped, it is a whole study folder.")


@commands.command()
def withdraw(
    folder: Folder,
    person: Annotated[str, typer.Argument(metavar="ID", help="A platform id or participant id.")],
    by: Annotated[
        Literal["platform", "participant"] | None,
        typer.Option(help="Which kind, if ID could be either."),
    ] = None,
) -> None:
    """Erase a person's answers, and the images and results made from them. There is no undo.

    Example: `genrc withdraw my-study p0042`
    """
    erased = genrc.Study(folder).withdraw(person, by=by)
    typer.echo(
        f"Erased {erased.participant} and their {erased.answers:,} answers, and emptied results."
    )
    typer.echo(
        "Earlier backups, imported files, and exports or results elsewhere still hold their data."
    )
    typer.echo("Make a new backup and delete the old ones" + (":" if erased.backups else "."))
    for path in erased.backups:
        typer.echo(f"  {path}")
    next_step("make the results again", "analyze", folder)
