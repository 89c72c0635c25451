"""Portraits of chosen groups, variations of one face, and sets made before those existed."""

import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import genrc
from genrc.cli.main import app
from genrc.core.arrays import unit
from genrc.core.axes import shipped_axes
from genrc.core.errors import SettingError
from genrc.core.settings.reading import validate
from genrc.core.settings.stimuli import ETHNICITIES, FORMER_DEFAULTS, WHO, StimulusSettings
from genrc.photos.appearance import aligned_landmarks, colour_measures, framing_measures, sketches
from genrc.stimuli.blending import blended
from genrc.stimuli.choosing import sampled
from genrc.stimuli.neutralizing import neutralize
from genrc.stimuli.noise import noise_for
from genrc.stimuli.portraits import portraits, shipped_portraits
from genrc.study.folder import StudyFolder
from genrc.study.preparing.stimulus_source import StimulusSource

AXES = shipped_axes("ffhq")


def drawn(seed=1, **values):
    stimuli, people = portraits(StimulusSettings(**values), seed)
    ratings = pd.DataFrame(AXES.scores(stimuli.latents), columns=AXES.names).add_prefix("rated_")
    return stimuli, pd.DataFrame(people.values()).join(ratings)


def latents_of(folder, **values):
    genrc.Study(folder).init(seed=1, stimuli=values)
    return StimulusSource(StudyFolder(folder)).stimuli


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_default_set_has_equal_shares_and_a_range_of_ages(seed):
    _, faces = drawn(seed)
    large, small = ("black", "east-asian", "white"), ("latino", "middle-eastern", "south-asian")
    assert Counter(faces.ethnicity) == dict.fromkeys(large, 75) | dict.fromkeys(small, 25)
    assert Counter(faces.gender) == {"woman": 150, "man": 150}
    assert pd.crosstab(faces.ethnicity, faces.gender).diff(axis=1).abs().max().max() == 1
    assert faces.age.between(20, 70).all()
    for _, ages in faces.groupby("ethnicity").age:
        assert (ages < 30).mean() >= 0.2 and (ages > 50).mean() >= 0.15


def test_people_s_ratings_agree_with_whom_the_portraits_are_meant_to_show():
    _, faces = drawn()
    assert ((faces.rated_gender > 50) == (faces.gender == "man")).mean() > 0.97
    assert faces.rated_age.corr(faces.age) > 0.85
    rated = faces.groupby("ethnicity")[["rated_black", "rated_asian", "rated_white"]].mean()
    assert rated.idxmax().tolist() == ["black", "east-asian", "white"]


@settings(max_examples=12)
@given(
    st.dictionaries(st.sampled_from(ETHNICITIES), st.integers(1, 9), min_size=1),
    st.integers(1, 60),
    st.lists(st.integers(20, 75), min_size=2, max_size=2).map(sorted),
)
def test_any_shares_and_ages_are_met(shares, count, ages):
    _, faces = drawn(ethnicities=shares, count=count, ages=ages, genders=["man"])
    assert set(faces.gender) == {"man"} and faces.age.between(*ages).all()
    for name, share in shares.items():
        assert abs((faces.ethnicity == name).sum() - count * share / sum(shares.values())) < 1.5


def test_one_cell_gives_thousands_of_faces_with_no_near_copies():
    stimuli, _ = drawn(count=3000, genders="man", ethnicities=["Black"], ages=[20, 35])
    centred = stimuli.vectors - stimuli.vectors.mean(axis=0)
    squares = (centred**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * centred @ centred.T + 1e9 * np.eye(3000)
    assert distances.min() > 0.3 * 2 * squares.mean()


def test_a_dropped_portrait_gives_way_to_one_of_its_group_and_decade():
    before, who = portraits(StimulusSettings(count=24), 1)
    dropped = ("face-0007",)
    for _ in range(2):  # the replacement can be dropped in turn
        after, people = portraits(StimulusSettings(count=24, drop=dropped), 1)
        (new,) = set(after.ids) - set(before.ids)
        assert new not in dropped and people[new][:2] == who["face-0007"][:2]
        assert people[new].age // 10 == who["face-0007"].age // 10
        others = [name for name in before.ids if name != "face-0007"]
        assert after.select(others).digest == before.select(others).digest
        dropped += (new,)


@pytest.mark.parametrize("method", ["sampled", "variations", "pool"])
def test_a_drop_keeps_the_other_faces_that_another_release_drew(method, tmp_path, monkeypatch):
    np.save(tmp_path / "pool.npy", drawn(count=20)[0].latents)
    chosen = {"method": method, "count": 4, "size": 32, "latents": "pool.npy" * (method == "pool")}
    study, model = genrc.Study(tmp_path).init(seed=1, stimuli=chosen), shipped_portraits()
    former = replace(model, averages=1.02 * model.averages, spread=0.8 * model.spread)
    with monkeypatch.context() as release:
        for module in ("portraits", "noise"):
            release.setattr(f"genrc.stimuli.{module}.shipped_portraits", lambda: former)
        before = study.stimuli().stimuli
    review = study.stimuli(before.ids[:1])
    after, others = review.stimuli, before.ids[2 if before.pairs else 1 :]
    assert len(after) == 4 and set(after.ids) & set(before.ids) == set(others)
    assert after.select(others).digest == before.select(others).digest
    assert review.faces.notna().all(axis=None)
    assert len(after.pairs) == len(before.pairs)
    for pair in after.pairs:
        base = after.select(pair).latents.mean(axis=0)
        np.testing.assert_allclose(base, before.latents.mean(axis=0), atol=1e-5)
    if method != "pool":  # a pool's file may have changed, so it is blended again
        assert study.stimuli().stimuli.digest == after.digest


def test_rendered_portraits_have_grey_backgrounds_and_natural_skin(generator):
    colours = pd.DataFrame(colour_measures(sketches(generator, drawn(count=12)[0].latents)))
    assert colours["background L"].between(55, 90).all()
    assert np.hypot(colours["background a"], colours["background b"]).max() < 10
    assert colours["skin a"].between(5, 24).all() and colours["skin b"].between(5, 30).all()


def test_every_group_and_age_is_framed_alike(generator):
    averages = shipped_portraits().averages
    images = sketches(generator, averages.reshape(-1, averages.shape[2]))
    measures = framing_measures(np.stack([aligned_landmarks(image) for image in images]))
    for name in ("eye distance", "eyes from left", "eyes from top", "face size"):
        shares = measures[name].reshape(averages.shape[:2]) / measures[name].mean()
        np.testing.assert_allclose(shares.mean(axis=1), 1, atol=0.02, err_msg=f"{name} by group")
        np.testing.assert_allclose(shares.mean(axis=0), 1, atol=0.02, err_msg=f"{name} by age")


def test_neutralised_faces_keep_the_spread_of_neutral_photographs(generator):
    faces = next(sampled(generator, 0.7, 3))
    happy = AXES.scores(neutralize(faces, AXES, expression=True, pose=True))[:, AXES.index("happy")]
    # The image scorer gives the London set's 102 neutral photographs 33.8, with an SD of 6.3.
    assert 4.5 < happy.std() < 8 and 32 < happy.mean() < 42 and happy.max() < 50
    assert max(Counter(happy.round(3)).values()) < 8  # they are not clipped to one value


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"ethnicities": ["asian"]}, "'asian' is not on offer; use 'black', 'east-asian'"),
        ({"ethnicities": []}, "at least one group"),
        ({"genders": {"man": -1, "woman": 2}}, "none a share below 0"),
        ({"genders": {"man": 1, "Men": 2}}, "each group once"),
        ({"genders": 3}, "use a list of names"),
        ({"ages": [12, 30]}, "from 20 to 75"),
        ({"ages": [50, 30]}, "youngest and then the oldest"),
        ({"ages": [20, 30], "method": "pool"}, "ages chooses .* method gives no portraits"),
        ({"genders": ["man"], "balance": {"age": 40}}, "balance gives no portraits"),
        ({"method": "variations", "count": 5}, "make count even"),
        ({"base": "17"}, 'set method to "variations"'),
    ],
)
def test_a_mistake_in_choosing_people_is_explained(values, message):
    with pytest.raises(SettingError, match=message):
        validate(StimulusSettings, values, "study.toml")


def test_the_set_s_balance_is_counted_and_printed(tmp_path):
    chosen = {"genders": {"Women": 3, "Men": 1}, "ethnicities": ["East Asian"], "ages": [30, 39]}
    study = genrc.Study(tmp_path).init(stimuli={"count": 4, "size": 32} | chosen)
    assert (
        "gender: man (1), woman (3)" in CliRunner().invoke(app, ["stimuli", str(tmp_path)]).output
    )
    review = study.review()
    assert review.counts[["group", "count"]].to_numpy().tolist() == [
        ["man", 1],
        ["woman", 3],
        ["east-asian", 4],
        ["30-39", 4],
    ]
    assert pd.read_csv(tmp_path / "stimuli/faces.csv").id.tolist() == list(review.stimuli.ids)
    assert [path.name for path in review.contact_sheets] == ["contact-sheet.jpg"]


def test_other_faces_get_the_ethnicity_of_the_portraits_that_they_are_rated_like():
    stimuli, faces = drawn(ethnicities=["black", "east-asian", "white"], count=90)
    assert (faces.ethnicity == shipped_portraits().nearest_ethnicity(stimuli.latents)).mean() > 0.8


def test_variations_mirror_each_other_about_the_base_face(tmp_path):
    base = drawn(count=20)[0].select(["face-0003"]).latents
    varied = latents_of(tmp_path / "a", method="variations", count=20, base="3")
    assert len(varied.pairs) == 10 and len({row.tobytes() for row in varied.latents}) == 20
    for pair in varied.pairs:
        np.testing.assert_allclose(varied.select(pair).latents.mean(axis=0), base[0], atol=1e-5)

    gone = varied.pairs[2]
    others = latents_of(tmp_path / "b", method="variations", count=20, base="3", drop=gone[1:])
    assert set(varied.pairs) - set(others.pairs) == {gone} and len(others.pairs) == 10
    with pytest.raises(SettingError, match=r"stimuli\.base is 'nobody'"):
        latents_of(tmp_path / "c", method="variations", base="nobody")


def test_shaped_noise_keeps_the_colour_of_a_pool_s_skin(generator):
    pool = drawn(count=40)[0]
    pool = genrc.StimulusSet(pool.ids, pool.latents[:, None].repeat(18, axis=1))

    def spread_of_colour(shaped):
        noise = noise_for(StimulusSettings(shaped_noise=shaped), AXES)
        colours = colour_measures(sketches(generator, next(blended(pool, 10, noise, 1))[:8]))
        return np.std(colours["skin a"] + 1j * colours["skin b"])

    assert spread_of_colour(True) < spread_of_colour(False) / 2


def test_a_set_from_before_portraits_keeps_its_faces(generator, tmp_path):
    study = genrc.Study(tmp_path).init(seed=1, stimuli={"count": 4, "size": 32} | FORMER_DEFAULTS)
    before = study.stimuli().stimuli
    assert before.ids == ("face-0001", "face-0005", "face-0009", "face-0015")  # as released
    np.testing.assert_allclose(
        before.latents[:, 0], [0.40178, 0.09394, 0.35207, 0.64112], atol=1e-4
    )
    # Neither the settings nor the record of that time had these names.
    names = [*FORMER_DEFAULTS, *WHO, "base"]
    toml, stored = tmp_path / "study.toml", dict(np.load(tmp_path / "stimuli/stimuli.npz"))
    old = re.sub(rf"(?m)^({'|'.join(names)}) = .*$", "", toml.read_text(encoding="utf-8"))
    record = json.loads(stored["record"].item())
    record["recipe"] = {k: v for k, v in record["recipe"].items() if k[8:] not in names}
    np.savez(tmp_path / "stimuli/stimuli.npz", **stored | {"record": json.dumps(record).encode()})

    toml.write_text(old.replace("[stimuli]", '[stimuli]\ngenders = ["man"]'), encoding="utf-8")
    with pytest.raises(genrc.GenrcError, match="portraits is true, but the stimuli were made with"):
        study.stimulus_set()
    toml.write_text(old, encoding="utf-8")
    assert study.stimulus_set().digest == before.digest
    after = study.stimuli(before.ids[:1]).stimuli
    assert after.select(before.ids[1:]).digest == before.select(before.ids[1:]).digest
    assert study.stimulus_set().digest == after.digest


@pytest.mark.parametrize("estimator", ["mean-difference", "bayes"])
def test_a_trait_that_varies_only_within_groups_is_recovered(estimator):
    stimuli, faces = drawn(count=1200)
    means = faces.groupby(["ethnicity", "gender"]).rated_dominant.transform("mean")
    planted, shown = (faces.rated_dominant - means).to_numpy(), stimuli.select(stimuli.ids[:300])
    seen = planted[:300] / planted.std() + np.random.default_rng(0).normal(0, 0.65, 300)
    responses = np.select([seen > 0.4, seen < -0.4], ["target", "opposite"], "neutral")
    trials = pd.DataFrame({"participant": "p", "stimulus": shown.ids, "response": responses})
    step = genrc.fit_models(shown, trials, estimator)["p"].step("sd")
    assert unit(step) @ unit(planted[300:] @ stimuli.latents[300:]) > 0.8


def test_even_the_youngest_base_face_gives_only_adult_variations(tmp_path):
    varied = latents_of(tmp_path, method="variations", count=40, ages=[20, 20], genders="woman")
    assert len(varied) == 40 and AXES.child_chance(varied.latents).max() <= 0.05


def test_no_portrait_of_twenty_is_likely_to_look_younger():
    assert AXES.child_chance(shipped_portraits().averages[:, 0]).max() < 0.04
    assert AXES.child_chance(drawn(ages=[20, 20], truncation=1.5)[0].latents).max() <= 0.05
