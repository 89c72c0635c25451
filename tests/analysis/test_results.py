"""`analyze`, from a study's stored answers to its results folder and report."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from browsing import chromium
from PIL import Image

from genrc import GenrcError
from genrc.analysis.phase_two.findings import RATING_TABLES
from genrc.core.files import write_text
from genrc.core.settings.study import Settings
from genrc.core.settings.writing import as_toml
from genrc.experiment.texts import write_starter_texts
from genrc.report import gallery, wording
from genrc.report.contents import Contents
from genrc.report.page import report_page
from genrc.study.folder import StudyFolder

ODD = "=<b>信頼 $x^$</b>"
CONDITIONS = [
    {"name": "masculine", "target": "masculine", "opposite": "feminine"},
    {"name": ODD, "target": "trustworthy", "opposite": "<script>no</script>"},
]


def simulated(make_study, people, **settings):
    study = make_study(**settings)
    write_starter_texts(study.path / "text")
    if people:
        study.simulate(people)
    return study


def change(study, **settings):
    changed = Settings(**study.settings.model_dump() | settings)
    write_text(study.path / "study.toml", as_toml(changed))


def text_of(results):
    return " ".join(results.report.read_text(encoding="utf-8").split())


@pytest.fixture(scope="module")
def analysed(make_study):
    study = simulated(make_study, 16, count=200, shape=(2, 8), conditions=CONDITIONS)
    return study, study.analyze(images=False)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def test_saved_models_are_those_of_the_stored_answers(analysed):
    study, results = analysed
    stimuli, trials = StudyFolder(study.path).stimuli, study.trials().query("not repeat")
    with np.load(study.path / "results" / "models.npz") as saved:
        rows = zip(
            *(saved[n] for n in ("participant", "condition", "direction", "origin")), strict=True
        )
        assert saved["direction"].shape == (16, 2, 8)
        for person, condition, direction, origin in rows:
            own = trials[(trials.participant == person) & (trials.condition == condition)]
            mean = {
                name: stimuli.latents[stimuli.rows(ids)].mean(axis=0)
                for name, ids in own.groupby("response").stimulus
            }
            np.testing.assert_allclose(direction, mean["target"] - mean["opposite"], atol=1e-12)
            np.testing.assert_allclose(origin, mean["neutral"], atol=1e-12)
            np.testing.assert_array_equal(direction, results.models[person].direction)
        masculine = saved["direction"][saved["condition"] == "masculine"]
    lengths = np.linalg.norm(masculine, axis=(1, 2), keepdims=True)
    masculine = np.median(lengths) * (masculine / lengths).mean(axis=0)
    with np.load(study.path / "results" / "group_models.npz") as saved:
        assert list(saved["condition"]) == ["masculine", ODD]
        np.testing.assert_allclose(saved["direction"][0], masculine)


def test_tables_figures_and_their_record_are_written(analysed):
    study, results = analysed
    folder = study.path / "results"
    assert {path.stem for path in folder.glob("*.csv")} == set(results.tables) - {
        *("extra_continua", "trait_differences", "held", "subgroups", "contrast"),
        "traits",
        *RATING_TABLES,
    }
    assert set(pd.read_csv(folder / "similarity.csv").condition) == {"masculine", f"'{ODD}"}
    assert len(list(folder.glob("figures/*.svg"))) == len(list(folder.glob("figures/*.png"))) == 10
    with Image.open(folder / "figures" / "agreement.png") as figure:
        assert figure.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    record = json.loads((folder / "record.json").read_text(encoding="utf-8"))
    assert record["stimuli_digest"] == StudyFolder(study.path).stimuli.digest
    assert len(record["stand_in_origin"]) == 20
    methods = (folder / "methods.txt").read_text(encoding="utf-8")
    for fact in ("16 simulated participants", "8 in “masculine”", "200 images", "Brinkman, L."):
        assert fact in methods


def test_the_report_stands_alone_and_keeps_text_as_text(analysed, browser, tmp_path):
    alone = shutil.copy(analysed[1].report, tmp_path / "report.html")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(alone.as_uri())
    assert [url for url in requests if not url.startswith(("data:", tmp_path.as_uri()))] == []
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 8
    assert page.locator("main script, b").count() == 0
    text = page.inner_text("body")
    for words in (
        f"People agree more in “masculine” than in “{ODD}”",
        "Simulated participants, not real people",
        "a perceiver's stereotype, not anyone's character",
        "No attention checks, so this excludes nobody",
    ):
        assert words in text
    assert "nan" not in text.split()


def test_the_report_marks_steps_and_bounds_its_thumbnails(analysed, browser, tmp_path, monkeypatch):
    study, results = analysed
    Image.new("RGB", (192, 192)).save(tmp_path / "face.jpg")
    steps = results.tables["continua"].assign(status="ok", image="face.jpg", thumbnail="face.jpg")
    steps.loc[steps.value == -3, "status"] = "out-of-range"
    steps.loc[steps.value == 3, ["status", "image", "thumbnail"]] = "childlike", "", ""
    record = json.loads((study.path / "results" / "record.json").read_text(encoding="utf-8"))
    tables, stimuli = results.tables | {"continua": steps}, StudyFolder(study.path).stimuli
    monkeypatch.setattr(gallery, "MOST_FACES", 3 * 2 * 7)
    page = browser.new_page()
    page.set_content(
        report_page(Contents(study.settings, stimuli, None, tables, record, tmp_path), {})
    )
    assert (page.locator("#groups .continuum").count(), page.locator(".person").count()) == (2, 6)
    assert page.locator("#differences .continuum").count() == 2
    assert (
        page.locator(".out-of-range img").count() == page.locator(".childlike .blank").count() == 10
    )
    assert page.locator(".childlike img").count() == 0
    assert "the first 3 of 8 people" in page.inner_text("#people")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("people", "settings"),
    [
        (1, {"task": {"repeats": 0}}),
        (3, {"conditions": CONDITIONS, "shape": (1,)}),
        (7, {"conditions": CONDITIONS, "count": 6, "task": {"repeats": 0}}),
        (4, {"count": 300, "shape": (500,), "task": {"stimuli_per_person": 40}}),
    ],
)
def test_the_smallest_studies_get_a_report(make_study, people, settings):
    study = simulated(make_study, people, **settings)
    change(study, images={"values": [0]})
    results = study.analyze(images=False)
    assert len(results.tables["participants"]) == people
    assert results.models
    assert "nan" not in text_of(results).split()


def test_a_run_that_keeps_nobody_leaves_no_earlier_result(make_study, browser, tmp_path):
    study = simulated(make_study, 4)
    folder = study.analyze(images=False).report.parent
    write_text(folder / "my-notes.csv", "mine")
    assert (folder / "similarity.csv").exists()
    change(study, exclusions={"min_median_ms": 1e9})
    results = study.analyze(images=False)
    assert {p.stem for p in folder.glob("*.csv")} == {"exclusions", "participants", "my-notes"}
    assert not list(folder.glob("figures/*"))
    with np.load(folder / "models.npz") as saved:
        assert saved["direction"].shape == (0, 16)
    assert "Nobody was kept" in text_of(results)
    assert text_of(results).count("median reaction time of") >= 4
    page, links = browser.new_page(), "all => all.map(link => link.getAttribute('href'))"
    page.goto(results.report.as_uri())
    files = set(page.locator("[data-file] a").evaluate_all(links))
    assert files >= {"participants.csv", "exclusions.csv", "record.json"}
    assert all((folder / file).exists() for file in files)
    page.goto(shutil.copy(results.report, tmp_path / "report.html").as_uri())
    assert page.locator("[data-file] a").count() == 0 < page.locator("[data-file]").count()


def test_a_study_without_answers_says_so(make_study):
    with pytest.raises(GenrcError, match="Nobody has answered"):
        simulated(make_study, 0).analyze()


def test_the_command_repeats_its_results_without_pytorch(analysed):
    study, results = analysed
    before = results.report.read_bytes()
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "genrc", "analyze", study.path, "--no-images"],
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    assert "Kept 16 of 16 simulated participants" in run.stdout
    assert "torch" not in run.stderr.split()
    assert results.report.read_bytes() == before


def test_numbers_and_traits_are_worded_as_psychologists_write_them():
    assert [wording.fraction(x) for x in (-0.456, -0.001, 10.5, np.nan)] == [
        "−.46",
        ".00",
        "10.50",
        "–",
    ]
    assert [wording.p_equals(p) for p in (0.0004, 0.001, 1)] == [
        "p < .001",
        "p = .001",
        "p > .999",
    ]
    changes = {"pose": 2, "age": 0.5, "gender": -0.9, "smug": -0.3, "happy": 0.25, "alert": 0.1}
    assert wording.in_words(changes) == "more feminine, older and less smug"
