"""Time each study command and API call at three sizes, with its peak memory.

    python benchmarks/commands.py [--sizes small usual tenfold] [--seed N] [--keep FOLDER]
        [--designs sort grid adaptive story]

Each size is a new study of simulated people, taken through both phases. The design "sort" has two
conditions and every command. The others have the commands whose work depends on the design, and
render nothing. Every row runs in a fresh process. A command's time includes starting Python; a
call's leaves out its imports and inputs, though its memory does not.
"""

import argparse
import contextlib
import os
import shlex
import shutil
import sys
import tempfile
from itertools import chain
from pathlib import Path

from measuring import measure

#: Stimuli, how many of them a person sorts, and people.
SIZES = {"small": (30, 30, 12), "usual": (300, 300, 60), "tenfold": (3000, 300, 600)}

SETTINGS = """format = 1
seed = {seed}
conditions = [
    {{ name = "dominant", target = "dominant", opposite = "submissive" }},
    {{ name = "attractive", target = "attractive", opposite = "unattractive" }},
]
stimuli.count = {count}
task.stimuli_per_person = {each}
phase2.design = "own-against-others"
"""

#: Other designs, each a template and further settings.
DESIGNS = {
    "grid": ("grid", {}),
    "adaptive": ("grid", {"adaptive": {"enabled": True}}),
    "story": (
        "before-after",
        {
            "analysis": {"moderators": ["trust_in_managers"], "hold": ["gender", "age"]},
            "phase2": {"traits": ["competent", "warm"], "judgment": False, "values": [2]},
        },
    ),
}

#: The arguments that a row's name shows.
NAMED = ("--no-images", "--drop", "--task", "psychopy", "jatos", "host")

#: A call's inputs, by the name under which it uses them.
INPUTS = {
    "stimuli": "study.stimulus_set()",
    "trials": "study.trials()",
    "ratings": "study.ratings()",
    "models": "genrc.fit_models(study.stimulus_set(), study.trials(), 'bayes')",
    "g": "genrc.load_generator(precision='fast')",
    "z": "numpy.random.default_rng(0).normal(size=({count}, 512))",
}
FORMULA = "rating ~ model * value + (1|participant) + (1|image)"
SESSION = """session = genrc.AdaptiveSession(stimuli, earlier=models)
for n in range({each} // 3):
    session.record(session.next(), ('target', 'opposite', 'neutral')[n % 3])
session.model()"""

TABLES = """trials.to_csv('trials.csv', index=False)
ratings.to_csv('ratings.csv', index=False)
scores = (trials.response == 'target') * 1 - (trials.response == 'opposite')
trials[['participant', 'stimulus']].assign(rating=scores).to_csv('scores.csv', index=False)"""

START = """import sys
sys.path.append({here!r})
from app import start_study
positional, named = {given!r}
start_study(*positional, **named)"""

TIMED_CALL = """import time, numpy, genrc, genrc.estimators, genrc.study.analyzing.results
study = genrc.Study("study")
{inputs}
start = time.perf_counter()
{call}
print(time.perf_counter() - start)"""


def command(line, note="", until=None):
    words = shlex.split(line)
    name = " ".join(w for w in words if w in (words[0], *NAMED))
    return f"`genrc {name}`{note}", measure([sys.executable, "-m", "genrc", *words], until)


def design_rows(design, seed, count, each, people):
    """Like `rows`, for one of the other `DESIGNS`, with nothing rendered."""
    template, settings = DESIGNS[design]
    task = {"stimuli_per_person": each // 2 if template == "before-after" else each}
    arguments = (design, count, template), {"seed": seed, "task": task} | settings
    # In a process of its own, since a command's peak memory starts from that of its parent.
    measure([sys.executable, "-c", START.format(here=str(Path(__file__).parent), given=arguments)])
    note = f", {design}"
    yield command(f"simulate {design} --participants {people}", note)
    yield command(f"analyze {design} --no-images", note)
    yield command(f"phase2 {design} --no-images", note)
    yield command(f"simulate {design} --participants {people}", f"{note}, Phase II")
    yield command(f"analyze {design} --no-images", f"{note}, with ratings")
    yield command(f"export {design} --to {design}.zip", note)
    yield command(f"power {design}", note)


def rows(seed, count, each, people):
    """Yield each row's name with its seconds and peak MB, in a study's own order."""

    def call(name, code, *needed):
        inputs = "\n".join(f"{key} = {INPUTS[key]}" for key in needed)
        program = TIMED_CALL.format(inputs=inputs, call=code).format(count=count, each=each)
        run = measure([sys.executable, "-c", program])
        return name, run._replace(seconds=float(run.output.split()[-1]))

    yield command("--help")
    yield command("init study")
    Path("study/study.toml").write_text(SETTINGS.format(seed=seed, count=count, each=each), "utf-8")
    yield command("stimuli study")
    yield command(f"stimuli study --drop {min(Path('study/stimuli/images').iterdir()).stem}")
    shutil.copytree("study", "imported")
    yield command(f"simulate study --participants {people}")
    yield command("status study")
    yield command("serve study --port 0", ", until ready", until="Ctrl+C")
    yield command("analyze study --no-images")
    yield command("analyze study")
    yield command("analyze study", " again")
    yield command("phase2 study")
    yield command(f"simulate study --participants {people}", ", Phase II")
    yield command("analyze study", " with ratings")
    yield command("export study --to archive.zip")
    yield command("export study --task psychopy")
    yield command("export study --task jatos")
    yield command("export study --task host")
    yield command("figure study")
    yield command("backup study backup.zip")
    yield command("restore backup.zip restored")
    yield command("recover restored")
    yield command("power study")
    call("", TABLES, "trials", "ratings")
    yield command("import imported trials.csv")
    yield command(f"mixed ratings.csv '{FORMULA}'")
    yield command("variance scores.csv")
    for name in ("stimulus_set", "trials", "participants", "ratings", "invitations", "checklist"):
        yield call(f"`study.{name}()`", f"study.{name}()")
    yield call("`fit_models`", "genrc.fit_models(stimuli, trials)", "stimuli", "trials")
    yield call(
        '`fit_models`, "bayes"', "genrc.fit_models(stimuli, trials, 'bayes')", "stimuli", "trials"
    )
    yield call("`AdaptiveSession`, a third of the trials", SESSION, "stimuli", "models")
    yield call("`mixed_model`", f"genrc.mixed_model({FORMULA!r}, ratings)", "ratings")
    yield call("`partition_variance`", "genrc.partition_variance('scores.csv')")
    yield call("`load_generator`", "genrc.load_generator()")
    yield call("`g.map`, a z for each stimulus", "g.map(z)", "g", "z")
    yield call("`g.render`, a tenth of them", "g.render(g.map(z[::10]))", "g", "z")
    yield call("A model in a notebook", "next(iter(models.values()))._repr_html_()", "models")
    yield command("withdraw study sim0002")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--designs", nargs="+", choices=["sort", *DESIGNS], default=["sort"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the studies")
    options, table = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed genrc is compiled once.
        os.environ["GENRC_SECOND_COPIES"] = str(Path(scratch, "second-copies"))
        for size in options.sizes:
            (folder := (options.keep or Path(scratch)) / size).mkdir(parents=True)
            with contextlib.chdir(folder):
                given = options.seed, *SIZES[size]
                parts = (
                    rows(*given) if d == "sort" else design_rows(d, *given) for d in options.designs
                )
                for name, run in chain.from_iterable(parts):
                    print(f"{size}: {name} {run.cell}", file=sys.stderr)
                    table.setdefault(name, []).append(run.cell)
    print(f"| | {' | '.join(options.sizes)} |\n|---{'|---' * len(options.sizes)}|")
    for name, cells in table.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
