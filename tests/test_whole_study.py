"""From `genrc init` to the report, on real generated faces."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from browsing import Participant, Server, chromium
from PIL import Image, ImageOps

import genrc
from genrc.core.axes import shipped_axes
from genrc.photos.features import as_input
from genrc.photos.scorer import Scorer
from genrc.study.folder import StudyFolder


def run(*arguments, status=0):
    command = [sys.executable, "-m", "genrc", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def edit(folder, **changes):
    lines = (folder / "study.toml").read_text(encoding="utf-8").splitlines()
    for name, value in changes.items():
        index = next(i for i, line in enumerate(lines) if line.startswith(f"{name} = "))
        lines[index] = f"{name} = {value}"
    (folder / "study.toml").write_text("\n".join(lines), encoding="utf-8")


def glance(file):
    with Image.open(file) as image:
        return np.asarray(ImageOps.fit(image.convert("RGB"), (16, 16)), dtype=float)


def test_a_person_sorts_faces_in_chromium_and_gets_their_own_images(tmp_path, generator):
    folder = tmp_path / "mon étude"
    run("init", folder)
    edit(folder, count=30, pause_ms=0, min_median_ms=0, values=[-2, 0, 2])
    assert "contact-sheet.jpg" in run("stimuli", folder)
    stimuli, axes = StudyFolder(folder).stimuli, shipped_axes("ffhq")
    faces = np.stack([glance(StudyFolder(folder).stimulus_images[i]) for i in stimuli.ids])
    rank = axes.scores(stimuli.latents)[:, axes.index("trustworthy")].argsort().argsort()
    keys = np.array(list("231"))[rank // 10]

    with Server(genrc.Study(folder)) as server, chromium(whole=True) as browser:
        person = Participant(browser.new_page())

        def by_looking(_):
            seen = glance(io.BytesIO(person.image()))
            return keys[((faces - seen) ** 2).sum(axis=(1, 2, 3)).argmin()]

        person.begin(server.url)
        assert len(person.answer(key=by_looking)) == 33
        person.finish()
        run("analyze", folder)
        person.page.goto((folder / "results" / "report.html").as_uri())
        sources = person.page.eval_on_selector_all("img[src]", "all => all.map(img => img.src)")
        assert all(source.startswith("data:") for source in sources)
        assert sum(source.startswith("data:image/jpeg") for source in sources) >= 6

    target, opposite, neither = (stimuli.latents[keys == key].mean(axis=0) for key in "123")
    models = np.load(folder / "results" / "models.npz")
    np.testing.assert_allclose(models["direction"], [target - opposite], atol=1e-5)
    np.testing.assert_allclose(models["origin"], [neither], atol=1e-5)

    steps = pd.read_csv(folder / "results" / "continua.csv").dropna(subset="participant")
    unit = (target - opposite) / np.linalg.norm(target - opposite)
    step = steps.set_index("asked").loc[-2]
    expected = generator.render([neither + step.value * (stimuli.latents @ unit).std() * unit])[0]
    with Image.open(folder / "results" / step.image) as image:
        assert np.abs(np.asarray(image, dtype=float) - expected).mean() < 3


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert "report.html" in run("demo", folder)
    return folder


def test_the_demo_agrees_more_on_masculinity_than_on_trust(demo):
    models, agreement = np.load(demo / "results" / "models.npz"), {}
    for name in ("masculine", "trustworthy"):
        directions = models["direction"][models["condition"] == name]
        units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        assert len(units) >= 6
        agreement[name] = (units @ units.T)[np.triu_indices(len(units), 1)].mean()
    assert agreement["masculine"] > agreement["trustworthy"] + 0.2


def test_the_demo_s_pictures_run_from_feminine_to_masculine(demo):
    steps = pd.read_csv(demo / "results" / "continua.csv")
    group = steps[(steps.condition == "masculine") & steps.participant.isna()].sort_values("value")
    assert set(steps.status) == {"ok"} and steps.image.notna().all()
    scorer = Scorer.load()
    images = np.stack([as_input(Image.open(demo / "results" / file)) for file in group.image])
    gender = scorer.score(images)[:, scorer.names.index("gender")]
    assert gender[:3].max() < 25 < gender[3] < 75 < gender[4:].min()


def test_the_demo_s_people_prefer_their_own_picture_of_trust(demo):
    tests = pd.read_csv(demo / "results" / "rating_tests.csv").set_index(["test", "condition"])
    assert (tests.loc["slope"].ci_low > 0).all()
    lead = tests.loc["difference"]
    assert lead.p["trustworthy"] < 0.05 and lead.estimate["trustworthy"] > 0.3
    assert abs(lead.estimate["masculine"]) < 0.2
    assert '<section id="ratings">' in (demo / "results/report.html").read_text(encoding="utf-8")


def test_analysing_again_renders_only_what_changed_and_no_child(demo, monkeypatch):
    def times():
        return {p: p.stat().st_mtime_ns for p in (demo / "results/images").rglob("value*.jpg")}

    before = times()
    page = (demo / "results/report.html").read_text(encoding="utf-8")
    again = genrc.Study(demo).analyze(images=False).report.read_text(encoding="utf-8")
    assert times() == before
    assert again.count("data:image/jpeg") == page.count("data:image/jpeg") > 0
    with monkeypatch.context() as patch:
        patch.delattr(StudyFolder, "generator")  # With nothing to draw, it is not even loaded.
        assert genrc.Study(demo).analyze().report.read_text(encoding="utf-8") == again
    (damaged := min(before)).write_bytes(b"")
    genrc.Study(demo).analyze()
    damaged.with_stem(f"{damaged.stem} (kept)").unlink()
    earlier, before = before, times()
    drawn_again = [path for path in earlier if before[path] != earlier[path]]
    assert glance(damaged).any() and len(drawn_again) == 2, "the face and its thumbnail"

    edit(demo, values=[-40, 0, 40], fit="false")
    tables = genrc.Study(demo).analyze().tables
    assert list(tables["extra_continua"].groupby("label").name.nunique()) == [3, 3]
    steps = pd.concat([tables["continua"], tables["extra_continua"]], ignore_index=True)
    assert set(steps.status[steps.value != 0]) == {"childlike", "out-of-range"}
    assert ((steps.image == "") == (steps.status == "childlike")).all()
    after = times()
    assert len(after) == 2 * (steps.image != "").sum()
    assert {path: time for path, time in after.items() if "+0.0" in path.name} == {
        path: time for path, time in before.items() if "+0.0" in path.name
    }

    edit(demo, scale='"raw"')
    genrc.Study(demo).analyze(images=False)
    assert not times()


def test_mistakes_get_a_message_and_change_nothing(tmp_path):
    assert "has no study.toml" in run("stimuli", tmp_path / "typo", status=1)
    assert not (tmp_path / "typo").exists()
    run("init", tmp_path)
    edit(tmp_path, count=0)
    assert "exists already" in run("init", tmp_path, status=1)
    assert "study.toml: stimuli.count is 0" in run("stimuli", tmp_path, status=1)
    edit(tmp_path, count=5)
    assert "holds another study" in run("demo", tmp_path, status=1)
    assert "genrc stimuli" in run("analyze", tmp_path, status=1)
