"""How soon `genrc app` is up, and how quickly its pages answer in a large study.

    python benchmarks/app.py [--faces 3000] [--people 600] [--keep DIR]

The study has the default portraits' latents with one example picture for all, so nothing is
rendered. Its people are simulated, and each gives 330 answers.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
import psutil

import genrc
from genrc.core.settings.stimuli import StimulusSettings
from genrc.stimuli.portraits import portraits

EXAMPLE = Path(genrc.__file__).parent / "app/static/examples/0.jpg"
PAGES = "design preview texts/ faces rehearse launch watch watch/status import report models"
PAGES += " phase2 share faces/images/face-0001.jpg?small=1"
REPEATS = 5


def start_study(folder: Path, faces: int, template: str | None = None, **settings) -> genrc.Study:
    stimuli, _ = portraits(StimulusSettings(count=faces), seed=1)
    with tempfile.TemporaryDirectory() as given:
        np.savez(latents := Path(given, "latents.npz"), ids=stimuli.ids, latents=stimuli.latents)
        for name in stimuli.ids:
            shutil.copy(EXAMPLE, Path(given, f"{name}.jpg"))
        files = {"latents": latents, "images": given, "generator": "default"}
        return genrc.Study(folder).init(template, **files, **settings)


def make_study(folder: Path, faces: int, people: int) -> None:
    task = {"stimuli_per_person": min(faces, 300)}
    study = start_study(folder, faces, task=task, analysis={"permutations": 99})
    study.simulate(people)
    study.analyze(images=False)


def measure(folder: Path) -> None:
    began, command = time.perf_counter(), ["genrc", "app", str(folder), "--no-browser"]
    with subprocess.Popen([sys.executable, "-m", *command], stdout=subprocess.PIPE) as app:
        try:
            client, process = httpx.Client(trust_env=False, timeout=60), psutil.Process(app.pid)
            link = app.stdout.readline().decode().split()[-1]
            first = client.get(link, follow_redirects=True).raise_for_status()
            spent = sum(process.cpu_times()[:2])
            print(f"First page: {time.perf_counter() - began:.2f} s ({spent:.2f} s of CPU)")
            while process.cpu_percent(0.5) > 5:  # It is still loading the other pages' modules.
                pass
            study = str(first.url).removesuffix("design")
            seen = re.search("name=\"seen\" value='(.*)'", first.text)[1]
            asks = {page: ("GET", study + page, None) for page in PAGES.split()}
            asks |= {"start": ("GET", f"{link}start", None)}
            asks |= {"a form's check": ("POST", f"{study}settings/check", {"seen": seen})}
            print(f"{'Page':36}{'first ms':>10}{'median ms':>10}{'CPU ms':>10}")
            for name, (method, address, form) in asks.items():
                before = sum(process.cpu_times()[:2])
                replies = [client.request(method, address, data=form) for _ in range(REPEATS)]
                cpu = (sum(process.cpu_times()[:2]) - before) / REPEATS * 1000
                times = [r.raise_for_status().elapsed.total_seconds() * 1000 for r in replies]
                print(f"{name:36}{times[0]:10.0f}{statistics.median(times):10.0f}{cpu:10.0f}")
        finally:
            app.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, default=3000)
    parser.add_argument("--people", type=int, default=600)
    parser.add_argument("--keep", type=Path, help="Make the study here, or use the one that is.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch, "study")
        os.environ["GENRC_SECOND_COPIES"] = str(folder.with_name(f"{folder.name}-copies"))
        if not folder.exists():
            make_study(folder, options.faces, options.people)
        measure(folder)


if __name__ == "__main__":
    main()
