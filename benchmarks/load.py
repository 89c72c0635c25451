"""Load on `genrc serve` over loopback, with the simulated people on the same machine.

python benchmarks/load.py steady     1,000 people, an answer and an image a second each
python benchmarks/load.py kill       the same, with kill -9 and a restart halfway
python benchmarks/load.py overload   the same people as fast as they can go
python benchmarks/load.py paint      one person in Chromium: how late each face is painted

Stored answers are compared, one by one, with those of the same people simulated in process.
"""

import argparse
import gc
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

import genrc
from genrc.core.files import file_digest, write_text
from genrc.core.settings.study import Settings
from genrc.core.settings.writing import as_toml
from genrc.experiment.texts import write_starter_texts
from genrc.stimuli.saved import SavedStimuli, recipe

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import Participant, Server, chromium

#: Trials beyond the measured time, so that everyone is at work together for all of it.
ARRIVAL_TRIALS = 6


def make_study(root, **settings):
    """300 stimuli whose images are 512 px JPEGs of about 50 kB, like generated faces."""
    chosen = Settings(generator="none", stimuli={"method": "brought"}, **settings)
    write_text(root / "study.toml", as_toml(chosen))
    write_starter_texts(root / "text")
    random = np.random.default_rng(0)
    stimuli = genrc.StimulusSet(range(300), random.normal(size=(300, 512)))
    files = {name: f"images/{name}.jpg" for name in stimuli.ids}
    (root / "stimuli" / "images").mkdir(parents=True)
    for file in files.values():
        noise = Image.fromarray(random.integers(256, size=(80, 80, 3), dtype=np.uint8))
        noise.resize((512, 512)).save(root / "stimuli" / file, quality=70)
    digests = {name: file_digest(root / "stimuli" / file) for name, file in files.items()}
    SavedStimuli(stimuli, files, digests, recipe(chosen)).save(root / "stimuli" / "stimuli.npz")
    return genrc.Study(root)


def memory_mb(server):
    parent = psutil.Process(server.process.pid)
    return sum(p.memory_info().rss for p in [parent, *parent.children(recursive=True)]) / 1e6


def load(root, options):
    task = {"stimuli_per_person": options.seconds + ARRIVAL_TRIALS, "repeats": 0}
    study = make_study(root / "served", task=task, hosting={"database": options.database})
    pace = None if options.scenario == "overload" else 1
    gc.disable()  # the simulated people's own pauses would be counted as the server's
    with Server(study, "--workers", str(options.workers)) as server, ThreadPoolExecutor() as pool:
        running = pool.submit(study.simulate, options.people, url=server.url, pace=pace)
        kill_at = time.monotonic() + options.seconds / 2 if options.scenario == "kill" else np.inf
        peak = 0
        while not running.done():
            peak = max(peak, memory_mb(server))
            if time.monotonic() > kill_at:
                server.kill()
                server.start()
                kill_at = np.inf
            time.sleep(0.25)
    done = running.result()
    middle, p99, worst = np.percentile(done.waits, [50, 99, 100]) * 1000
    image_kb = np.mean([path.stat().st_size for path in study.path.rglob("*.jpg")]) / 1000
    print(f"{done.participants:,} people, {done.answers:,} answers and images ({image_kb:.0f} kB)")
    print(f"{done.seconds:.1f} s, {done.answers / done.seconds:,.0f} answers a second")
    print(f"acknowledged in {middle:.0f} ms (median), {p99:.0f} ms (p99), {worst:.0f} ms (worst)")
    print(f"server's peak memory {peak:.0f} MB; {done.retries:,} requests sent again")
    compare(study, make_study(root / "expected", task=task), options.people)


def compare(study, expected, people):
    expected.simulate(people)
    columns = ["participant", "trial", "stimulus", "response", "rt_ms"]
    stored, wanted = study.trials()[columns], expected.trials()[columns]
    both = len(stored.drop_duplicates().merge(wanted))
    print(f"{len(wanted) - both} answers lost, {len(stored) - both} doubled or wrong")


def paint(root, options):
    study = make_study(root, task={"stimuli_per_person": 100, "break_every": 0})
    with Server(study) as server, chromium(whole=True) as browser:
        participant = Participant(browser.new_page())
        participant.begin(server.url)
        participant.finish()
    late = study.trials().late_ms
    print(
        f"{len(late)} faces, painted {late.median():.1f} ms late (median), {late.max():.1f} (worst)"
    )


if __name__ == "__main__":
    scenarios = {"steady": load, "kill": load, "overload": load, "paint": paint}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("scenario", choices=scenarios)
    parser.add_argument("--people", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--database", default="", help="an empty PostgreSQL database's address")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scenarios[options.scenario](Path(folder), options)
