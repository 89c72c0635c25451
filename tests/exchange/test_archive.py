"""Ratings from elsewhere, and the archive of a study with both phases."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exchange import known
from phase2.helpers import Swatches
from PIL import Image

import genrc
from genrc.core.tables import read_table
from genrc.exporting.archive.replies import Question, select
from genrc.study.folder import StudyFolder

MAKERS = ["007", "NA", "=1+1", "d", known.PROLIFIC]
DIARY = "I live above the bakery"
SECRETS = {
    "recruiting": {"complete": "C0DE5ECRET"},
    "phase2": {"design": "own-against-others", "may_show": ["imported"]},
}


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    """Imported people who rated everyone's models, their own most steeply."""
    home, random = tmp_path_factory.mktemp("ann-smith"), np.random.default_rng(3)
    np.savez(home / "l.npz", ids=known.IDS, latents=known.LATENTS)
    for name in known.IDS:
        Image.new("L", (8, 8), int(name)).save(home / f"{name}.png")
    study = genrc.Study(home / "study")
    study.init(latents=home / "l.npz", images=home, analysis={"permutations": 99}, **SECRETS)
    answers = known.answers(MAKERS).assign(
        age=30, hand="left", remarks=lambda t: np.where(t.participant == "d", DIARY, "")
    )
    answers.to_csv(home / "answers.csv", index=False)
    study.import_answers(home / "answers.csv")
    study.phase2(images=False)
    items = read_table(study.export(task="ratings").path / "items.csv").astype({"value": float})
    rows = pd.DataFrame({"participant": MAKERS}).merge(items, how="cross")
    own = rows.participant.replace(known.PROLIFIC, "imported0001") == rows.maker
    rating = 4 + rows.value * (0.4 + 0.6 * own) + random.normal(0, 0.8, len(rows))
    rows["rating"] = rating.round().clip(1, 7).astype(int)
    by_image = rows.participant.isin(MAKERS[:2])
    rows[by_image].assign(image=lambda t: "img/" + t.image + ".jpg").to_csv(home / "a.csv")
    rows[~by_image].drop(columns="image").to_csv(home / "b.csv", index=False)
    study.import_answers(home / "a.csv", home / "b.csv")
    return study, rows.assign(model=np.where(own, "own", "other"))


@pytest.fixture(scope="module")
def archive(rated, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    done = rated[0].export(elsewhere / "shared.zip")
    assert "remarks" in done.withheld
    with zipfile.ZipFile(done.path) as packed:
        packed.extractall(elsewhere / "opened")
    return elsewhere / "opened"


def test_ratings_join_on_an_image_or_on_its_maker_and_value(rated):
    study, rows = rated
    columns = ["image", "maker", "model", "value", "rating"]
    pd.testing.assert_frame_equal(study.ratings()[columns], rows[columns], check_dtype=False)
    assert set(study.ratings().participant) == set(study.trials().participant)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("participant,image,rating\nz,{},8", r"'8' \(1\).*from 1 to 7"),
        ("trial_type,trial_index,stimulus,response\nimage-button-response,0,{},3", "count from 0"),
    ],
)
def test_a_rating_off_the_scale_or_a_button_s_position_needs_a_meaning(rated, saved, text, message):
    with pytest.raises(genrc.GenrcError, match=message):
        rated[0].import_answers(saved(text.format(rated[1].image[0])))


def test_a_plain_study_imports_ratings_of_its_stimuli(new_study, saved):
    study = new_study(phase2={"design": "plain"})
    study.import_answers(saved("rater,face,rating\na,3.jpg,7\na,4.jpg,2.0"))
    assert study.ratings()[["image", "rating"]].values.tolist() == [["3", 7], ["4", 2]]


def test_a_new_rater_is_not_taken_for_the_maker_with_the_same_id(new_study, saved):
    study = new_study(phase2={"may_show": ["imported"]})
    study.import_answers(saved(known.answers()))
    study.phase2(images=False)
    for _ in range(2):
        study.import_answers(saved("participant,maker,value,rating\n007,007,-1,3"))
    assert study.ratings().participant.tolist() == ["rater-007"]


def test_the_archive_follows_psych_ds_and_explains_every_column(archive):
    dataset = json.loads((archive / "dataset_description.json").read_text(encoding="utf-8"))
    assert dataset["@type"] == "Dataset" and "schema.org" in dataset["@context"]
    assert dataset["name"] and "5 participants and 5 raters" in dataset["description"]
    explained = {each["name"] for each in dataset["variableMeasured"] if each["description"]}
    tables = list((archive / "data").glob("*.csv"))
    assert len(tables) == 5
    assert all(re.fullmatch(r"([a-z]+-[A-Za-z0-9]+_)+data\.csv", path.name) for path in tables)
    assert {column for path in tables for column in pd.read_csv(path)} == explained
    assert explained == set(pd.read_csv(archive / "codebook.csv").column) > {"q_age", "q_hand"}
    assert len(list(archive.glob("stimuli/images/*"))) == len(known.IDS)
    assert np.load(archive / "phase2" / "latents.npz")["latents"].shape[1:] == (5,)
    assert "(1|participant)" in (archive / "refit.R").read_text(encoding="utf-8")


def test_the_archive_holds_nothing_private(rated, archive):
    tokens = [re.search(r"[\w-]{43}", person.link)[0] for person in rated[0].status().people]
    content = every_byte(archive)
    for private in (known.PROLIFIC, DIARY, "C0DE5ECRET", "ann-smith", "elsewhere0", *tokens):
        assert private.lower().encode() not in content, private


def test_someone_else_gets_the_same_numbers(rated, tmp_path, monkeypatch):
    monkeypatch.setattr("genrc.study.analyzing.results.draw_figures", lambda _: {})
    done = rated[0].export(tmp_path / "archive", keep_ids=True)
    shutil.rmtree(done.path / "results")
    ours, theirs = (s.analyze(images=False) for s in (rated[0], genrc.Study(done.path)))
    withheld = [f"q_{name}" for name in done.withheld]
    assert withheld and not theirs.tables["participants"].filter(withheld).count().any()
    assert len(ours.tables["rating_tests"]) == 2
    for name, table in ours.tables.items():
        both = (own.drop(columns=withheld, errors="ignore") for own in (theirs.tables[name], table))
        pd.testing.assert_frame_equal(*both, check_exact=True)
    np.testing.assert_array_equal(theirs.models["NA"].direction, ours.models["NA"].direction)


def test_new_ids_change_no_estimate_even_if_someone_was_called_na(rated, archive, monkeypatch):
    monkeypatch.setattr("genrc.study.analyzing.results.draw_figures", lambda _: {})
    ours = rated[0].analyze(images=False).tables
    for name in ("rating_models", "rating_tests"):
        theirs = pd.read_csv(archive / "results" / f"{name}.csv")
        np.testing.assert_allclose(theirs.estimate, ours[name].estimate, atol=1e-6)


def test_free_text_is_kept_on_request_and_a_withdrawal_erases_the_archive(study, saved):
    with pytest.raises(genrc.GenrcError, match="nothing to archive"):
        study.export()
    study.import_answers(saved(known.answers(["a"]).assign(remarks=DIARY)))
    path = study.export(free_text=True).path
    assert DIARY in next(path.glob("data/*participants_data.csv")).read_text(encoding="utf-8")
    study.withdraw("a")
    assert not path.exists()


def every_byte(archive):
    """Names and contents, with arrays unpacked and their text in one encoding."""
    parts = []
    for path in filter(Path.is_file, archive.rglob("*")):
        parts += [path.relative_to(archive).as_posix().encode(), path.read_bytes()]
        if path.suffix == ".npz":
            with np.load(path) as arrays:
                parts += [str(array.tolist()).encode() for array in arrays.values()]
    return b"\n".join(parts).lower()


NAMES = ["Zoe Quist", "bartholomew", "m.okafor", "20269911", "Yusuf Demir", "anneliese"]
DETAILS = {
    "mobile": [447700900100 + n for n in range(6)],
    "birthday": [19990101 + n for n in range(6)],
    "born": [f"1998-02-1{n}" for n in range(6)],
    "matriculation": [20261000 + n for n in range(6)],
    "start_time": [1772618400 + n for n in range(6)],
    "tutor": ["Dr Vandersloot", "Dr Achterberg"] * 3,
}


def with_details(answers, people, **columns):
    return answers.merge(pd.DataFrame({"participant": people} | columns))


def test_no_name_or_detail_is_in_any_byte_of_the_archive(new_study, saved, monkeypatch):
    monkeypatch.setattr(StudyFolder, "figure_generator", lambda _: Swatches())
    monkeypatch.setattr("genrc.study.analyzing.results.draw_figures", lambda _: {})
    phase2 = {"design": "own-against-others", "may_show": ["imported"]}
    study = new_study(phase2=phase2, images={"values": [-1, 0, 1]})
    ages = [20, 31, 42, 53, 64, 15]
    study.import_answers(saved(with_details(known.answers(NAMES), NAMES, age=ages, **DETAILS)))
    study.phase2()
    items = read_table(study.export(task="ratings").path / "items.csv")
    rows = pd.DataFrame({"participant": NAMES[:5]}).merge(items[["image"]], how="cross")
    rows["rating"] = np.random.default_rng(0).integers(1, 8, len(rows))
    study.import_answers(saved(rows, "ratings.csv"))
    study.analyze()
    done = study.export()
    assert (done.shared, done.under_age, set(done.ids)) == (["age"], 1, set(NAMES[:5]))
    assert set(done.withheld) == set(DETAILS) & {c[2:] for c in study.participants()} > {"tutor"}
    content = every_byte(done.path)
    words = [word for name in NAMES for word in name.split() if len(word) > 4]
    for private in (*words, *(value for values in DETAILS.values() for value in values)):
        assert not re.search(rf"(?<![\d.]){re.escape(str(private).lower())}".encode(), content)
    assert "tutor" in (done.path / "README.md").read_text(encoding="utf-8")

    shared = genrc.Study(done.path)
    assert dict(shared.participants()[["participant", "q_age"]].values) == {
        done.ids[name]: age for name, age in zip(NAMES[:5], ages, strict=False)
    }
    ours, theirs = (s.ratings()[["participant", "maker", "rating"]] for s in (study, shared))
    ours = ours[ours.maker.isin(done.ids)].replace(done.ids)
    assert theirs.values.tolist() == ours.values.tolist()
    before = next(study.path.glob("results/images/*/people/bartholomew"))
    after = next(done.path.glob(f"results/images/*/people/{done.ids['bartholomew']}"))
    assert (after / "value+1.0.jpg").read_bytes() == (before / "value+1.0.jpg").read_bytes()
    strips = [np.asarray(Image.open(folder / "continuum.jpg")) for folder in (before, after)]
    assert not np.array_equal(*strips), "the strip's heading shows the id"
    unnamed = next(done.path.glob("results/images/*/group/continuum.jpg"))
    assert unnamed.read_bytes() == (study.path / unnamed.relative_to(done.path)).read_bytes()


def test_what_was_asked_for_is_shared(study, saved, monkeypatch):
    monkeypatch.setattr("genrc.study.analyzing.results.draw_figures", lambda _: {})
    people = ["a", "b"]
    study.import_answers(saved(with_details(known.answers(people), people, x=[3, 4], y=[5, 6])))
    with pytest.raises(genrc.GenrcError, match=r"--share names 'z'.*have 'x', 'y'"):
        study.export(share="z")
    done = study.export(share=["q_X"], keep_ids=True)
    table = pd.read_csv(next(done.path.glob("data/*participants_data.csv")))
    assert table[["participant", "q_x"]].values.tolist() == [["a", 3], ["b", 4]]
    assert done.withheld == ["y"] and "q_y" not in table


QUESTIONS = {
    "mood": Question(("Good; very", "Bad")),
    "warmth": Question(range=(0, 100)),
    "number": Question(range=(0, 1e6)),
    "why": Question(),
}


@pytest.mark.parametrize(
    ("name", "values", "by_default", "with_free_text"),
    [
        ("mood", ["Good; very", ["Bad"]], True, True),
        ("mood", ["Bad", "like Ann Smith"], False, True),
        ("warmth", [0.0, 55.5], True, True),
        ("warmth", [20261000], False, False),
        ("number", [204711.0], False, False),
        ("why", ["1"], False, True),
        ("Age", [20, 31.0, "25-34", "NA"], True, True),
        ("age", [20, 19990101], False, False),
        ("age", [20.3641], False, False),
        ("sex", ["F", "male", 2, "Prefer not to say"], True, True),
        ("gender", ["F", "ask my wife Ann"], False, True),
        ("score", [1, 2], False, False),
        ("began", ["2026-03-04T10:00Z"], False, False),
        ("card", ["s1234567"], False, False),
    ],
)
def test_only_replies_that_are_known_to_be_safe_are_shared(
    name, values, by_default, with_free_text
):
    replies, options = [{name: v} for v in values], {"asked_for": (), "analysed": ()}
    for free_text, expected in ((False, by_default), (True, with_free_text)):
        chosen = select(replies, QUESTIONS, free_text=free_text, age_item="age", **options)
        assert (chosen.shared, chosen.withheld) == (([name], []) if expected else ([], [name]))
