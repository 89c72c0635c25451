"""Whether people picture a judgment differently, and what is left with traits held still."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis import planted
from hypothesis import given
from hypothesis import strategies as st

from genrc import GenrcError
from genrc.analysis import differences
from genrc.analysis.blocks import ModelKey
from genrc.analysis.description import measured
from genrc.analysis.holding import HeldTraits, base_faces, shared_part
from genrc.analysis.memberships import read_memberships, read_moderators
from genrc.analysis.phase_one import analyze_phase_one
from genrc.analysis.sample import Sample
from genrc.core.arrays import unit
from genrc.core.axes import TraitAxes
from genrc.core.settings.study import Settings
from genrc.estimators.reading import read_trials
from genrc.report.contents import Contents
from genrc.report.differences import comparisons
from genrc.report.holding import views
from genrc.report.manuscript.tables import direction_tests
from genrc.report.page import report_page
from genrc.report.summary import summary

SIZE = 16
#: Each trait is one dimension of the planted stimuli.
AXES = TraitAxes(
    ("gender", "age", "happy"),
    np.eye(3, SIZE),
    np.zeros(3),
    np.ones(3),
    np.full(SIZE, 2.0),
    np.eye(SIZE),
    np.array([-20.0, 0, 0, 0]),
    "planted",
    "nobody",
)


def turned(degrees):
    """Unit directions in the plane of gender and age, with 0° along gender."""
    radians = np.radians(np.reshape(degrees, (-1, 1)))
    return np.cos(radians) * np.eye(SIZE)[0] + np.sin(radians) * np.eye(SIZE)[1]


def noisy(random, degrees, noise):
    return unit(turned(degrees) + noise * random.normal(size=(len(degrees), SIZE)))


def four_tests(random, degrees):
    """Each kind of test, where one side is turned and is also twice as noisy."""
    few, many = np.zeros(10), np.zeros(25)
    before, after = noisy(random, few, 0.15), noisy(random, few + degrees, 0.3)
    control = noisy(random, many, 0.15), noisy(random, many, 0.15)
    values = random.permutation(np.repeat([-1.0, 1.0], 15))
    moderated = noisy(random, values * degrees / 2, 0.225 + 0.075 * values[:, None])
    return [
        differences.between_groups(after, control[0]).test(),
        differences.within_people(before, after).test(),
        differences.between_changes((before, after), control).test(),
        differences.along_number(moderated, values).test(),
    ]


@pytest.mark.parametrize("degrees", [0, 50])
def test_noise_is_not_called_a_difference_and_a_turn_is_measured(degrees):
    random = np.random.default_rng(degrees)
    studies = pd.concat([pd.DataFrame(four_tests(random, degrees)) for _ in range(100)])
    studies["covered"] = (studies.ci_low <= degrees) & (degrees <= studies.ci_high)
    means = studies.assign(rejected=studies.p <= 0.05).groupby(level=0).mean()
    assert (means.covered >= 0.9).all()
    assert ((studies.ci_low > 0) == (studies.p <= 0.05)).mean() > 0.99
    if degrees:
        assert list(means.estimate) == pytest.approx([50] * 4, abs=3)
        assert (means.rejected >= 0.8).all()
    else:
        assert (means.rejected <= 0.1).all()


def test_a_moderator_s_interval_allows_for_its_sd_being_estimated():
    """With little noise and skewed numbers, that is most of the error."""
    random, covered = np.random.default_rng(5), []
    truth = np.degrees(2 * np.arctan(0.15))
    for _ in range(200):
        values = random.gamma(4, 0.5, 60)
        pictures = turned(0) + 0.15 * (values[:, None] - 2) * turned(90)
        test = differences.along_number(
            pictures + random.normal(0, 0.03, (60, SIZE)), values
        ).test()
        covered.append(test["ci_low"] <= truth <= test["ci_high"])
    assert 0.9 <= np.mean(covered) <= 0.99


def test_an_interval_covers_a_turn_in_the_way_in_which_people_differ_most():
    random, covered = np.random.default_rng(6), []
    sds, picture = np.r_[0, 0.3, np.full(298, 0.1)], np.eye(300)[0]
    other = np.r_[np.cos(np.radians(25)), np.sin(np.radians(25)), np.zeros(298)]
    for _ in range(300):
        sides = (mean + sds * random.normal(size=(20, 300)) for mean in (picture, other))
        test = differences.between_groups(*sides).test()
        covered.append(test["ci_low"] <= 25 <= test["ci_high"])
    assert 0.925 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5, 0.9])
def test_the_interval_of_a_held_share_covers_it(share):
    random, covered = np.random.default_rng(7), []
    picture = np.r_[share**0.5, 0, (1 - share) ** 0.5, np.zeros(SIZE - 3)]
    for _ in range(500):
        people = picture + random.normal(size=(15, SIZE)) * np.r_[0.6, 0.2, 0.6, [0.1] * (SIZE - 3)]
        found = shared_part(people[:, :2], people)
        covered += [found["ci_low"] <= share <= found["ci_high"]] * (found["estimate"] >= 0)
    assert 0.93 <= np.mean(covered) <= 0.985


@given(st.integers(3, 9), st.integers(3, 9))
def test_the_angle_is_that_of_the_mean_cosines_between_different_people(first, second):
    random = np.random.default_rng(first * 10 + second)
    one, other = noisy(random, np.zeros(first), 0.1), noisy(random, np.full(second, 70), 0.1)
    within = [(x @ x.T)[np.triu_indices(len(x), 1)].mean() for x in (one, other)]
    angle = np.degrees(np.arccos((one @ other.T).mean() / np.sqrt(np.prod(within))))
    test = differences.between_groups(one, other).test()
    assert test["estimate"] == pytest.approx(angle)
    assert differences.between_groups(one, other).p == test["p"]
    assert differences.between_groups(other[::-1], one).test() == pytest.approx(test)


def test_pairing_finds_a_small_turn_among_people_who_differ_much():
    random = np.random.default_rng(1)
    own = 0.3 * random.normal(size=(15, SIZE))
    first, second = (unit(turned(d) + own + 0.03 * random.normal(size=own.shape)) for d in (0, 15))
    assert differences.within_people(first, second).test()["p"] < 0.001
    assert differences.between_groups(first, second).test()["p"] > 0.5


def test_a_handful_of_people_never_rule_out_every_difference():
    one = noisy(np.random.default_rng(0), np.zeros(4), 0.2)
    test = differences.between_groups(one, one).test()
    assert (test["estimate"], test["ci_low"]) == (0, 0)
    assert test["ci_high"] > 20


def test_sides_without_a_direction_or_without_any_noise_are_no_error():
    apart, same = np.eye(SIZE)[:3] - 1 / SIZE, turned([0, 0, 0])
    assert np.isnan(differences.between_groups(unit(apart), same).test()["p"])
    assert differences.within_people(same, same).test()["p"] > 0.05


def test_people_who_share_nothing_rarely_get_an_angle_or_a_held_share():
    random, given = np.random.default_rng(3), []
    for _ in range(200):
        clear = [noisy(random, np.zeros(6), 0.15) for _ in range(3)]
        nothing, more = unit(random.normal(size=(2, 6, SIZE)))
        tests = (
            differences.between_groups(clear[0], nothing),
            differences.within_people(nothing, clear[0]),
            differences.between_changes(clear[:2], (clear[2], nothing)),
            differences.along_number(np.vstack([nothing, more]), random.normal(size=12)),
        )
        assert tests[0].has_picture[0]
        figures = [test.test()["estimate"] for test in tests]
        given.append(np.isfinite([*figures, shared_part(nothing[:, :2], nothing)["estimate"]]))
    assert (np.mean(given, axis=0) < 0.08).all()


def contents_of(stimuli, trials, people, settings, folder):
    findings = analyze_phase_one(stimuli, trials, people, settings, AXES)
    steps = pd.DataFrame(columns=["label", "participant", "status", "thumbnail"])
    tables = findings.tables | {"continua": steps, "extra_continua": pd.DataFrame()}
    record = dict.fromkeys(["version", "stimuli_generator", "stimuli_digest", "answers_digest"], "")
    record |= {"stand_in_origin": [], "findings": findings}
    return Contents(settings, stimuli, AXES, tables, record, folder)


@pytest.mark.parametrize("lacking", ["agreement", "signal"])
def test_the_report_gives_no_angle_to_a_side_that_could_be_noise(lacking, tmp_path):
    """In "story: after", each goes by a trait of their own, or all by the same quirks of faces."""
    random = np.random.default_rng(4)
    stimuli, alike = planted.stimulus_set(random, 150), turned(np.zeros(8))
    last = planted.trials_of(random, stimuli, np.eye(SIZE)[:8], "story", 0.3)
    if lacking == "signal":
        quirks = dict(zip(stimuli.ids, random.choice(planted.WORDS, 150), strict=True))
        last["response"] = last.stimulus.map(quirks)
    earlier = [("control", "before"), ("control", "after"), ("story", "before")]
    trials = [planted.trials_of(random, stimuli, alike, c).assign(block=b) for c, b in earlier]
    trials = pd.concat([*trials, last.assign(block="after")], ignore_index=True)
    people = planted.participants_of(trials, 300).assign(q_x=range(16), q_side=list("lr") * 8)
    blocks = [{"name": name, "target": "warm"} for name in ("before", "after")]
    settings = Settings(
        conditions=[{"name": name, "blocks": blocks} for name in ("control", "story")],
        analysis={"groups": ["side"], "moderators": ["x"], "hold": ["age"], "permutations": 99},
    )
    contents = contents_of(stimuli, trials, people, settings, tmp_path)
    (verdict,) = contents.rows("group_signal", label="story: after")
    assert verdict["signal"] == (lacking == "agreement")

    tests = contents.tables["direction_tests"]
    named = tests[["within", "group", "other"]].eq("story: after").any(axis=1)
    withheld = named | (tests.kind == "changes")
    assert tests.kind[withheld].nunique() == 5
    for column in ("estimate", "ci_low", "ci_high", "p"):
        assert list(tests[column].isna()) == list(withheld)
    before = tests.query("kind == 'conditions'").iloc[0]
    assert before.p_holm == min(2 * before.p, 1)
    assert len(contents.tables["trait_differences"]) == 3 * (~withheld).sum()
    said = [s for found in comparisons(contents) for s in (*found.clear, *found.unclear)]
    assert sum("°" not in sentence for sentence in said) == 5
    endings = {sentence.partition("could be told from noise for ")[2] for sentence in said}
    assert endings == {
        "",
        "“story: after”.",
        "one or both blocks of “story”.",
        "“l” and “r”.",
        "people high and low in x.",
    }
    assert "too little signal to tell" in summary(contents)[2].sentences[0]
    assert str(direction_tests(comparisons(contents)).rows).count("°") == 3 * (~withheld).sum()
    lacks_share = ["no such figure" in view.explained for view in views(contents)]
    assert lacks_share == [False, False, False, True]


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    """The more prejudiced someone is, the more they go by age. Only "story" turns afterwards."""
    random = np.random.default_rng(2)
    stimuli, prejudice = planted.stimulus_set(random, 300), np.linspace(0, 60, 14)
    trials = pd.concat(
        planted.trials_of(random, stimuli, noisy(random, prejudice + turn, 0.05), name, 0.5).assign(
            block=block
        )
        for name, turns in {"control": (0, 0), "story": (0, 40)}.items()
        for block, turn in zip(("before", "after"), turns, strict=True)
    ).reset_index(drop=True)
    people = planted.participants_of(trials, 600).assign(
        q_prejudice=["no comment", *prejudice[1:]] * 2,
        q_side=(["left"] * 7 + ["right"] * 6 + ["x"]) * 2,
    )
    blocks = [{"name": name, "target": "warm"} for name in ("before", "after")]
    settings = Settings(
        conditions=[{"name": name, "blocks": blocks} for name in ("control", "story")],
        analysis={
            "groups": ["side"],
            "moderators": ["Prejudice"],
            "hold": ["gender"],
            "permutations": 99,
        },
    )
    return contents_of(stimuli, trials, people, settings, tmp_path_factory.mktemp("differences"))


def test_a_study_finds_what_was_planted_and_nothing_else(contents):
    tests = contents.tables["direction_tests"].set_index(["kind", "within", "other"]).sort_index()
    planted_angles = {
        ("conditions", "", "story: before"): 0,
        ("conditions", "", "story: after"): 40,
        ("blocks", "control", "control: before"): 0,
        ("blocks", "story", "story: before"): 40,
        ("changes", "before to after", "story"): 40,
        ("groups", "story: before", "right"): 30,
        ("moderator", "story: before", "low"): 36,
    }
    assert len(tests) == 2 + 2 + 1 + 4 + 4
    for name, angle in planted_angles.items():
        assert tests.estimate[name] == pytest.approx(angle, abs=8)
        assert (tests.p_holm[name] < 0.05) == (angle > 0)


def test_the_sides_differ_on_the_planted_traits_in_words_and_in_their_models(contents):
    (age,) = contents.rows("trait_differences", kind="blocks", within="story", trait="age")
    assert age["estimate"] == pytest.approx(np.sin(np.radians(70)) - 0.5, abs=0.1)
    said = " ".join(s for found in comparisons(contents) for s in (*found.clear, *found.unclear))
    assert "toward the target in “story: after” look more feminine and older" in said
    assert "With higher prejudice, faces toward the target look" in said
    drawn = contents.record["findings"].views
    for name, angle in {"high prejudice": 50, "low prejudice": 14, "side: left": 14}.items():
        direction = drawn[ModelKey("control: before", view="side", name=name)].direction
        assert unit(direction) @ turned(angle)[0] > 0.95
    assert not any(key.name == "side: x" for key in drawn)
    notes = {note for comparison in comparisons(contents) for note in comparison.notes}
    assert notes == {
        "This leaves out 1 person who gave no number.",
        "Comparing a group takes 3 people, which leaves out “x”.",
    }
    assert "nan" not in report_page(contents, {}).split()


def test_a_held_trait_stays_still_and_its_share_is_the_planted_one(contents):
    findings = contents.record["findings"]
    for key, model in findings.views.items():
        if key.view == "held":
            assert AXES.changes(model.step()[None])[0, 0] == pytest.approx(0, abs=1e-6)
    whole, held = (
        findings.groups["story: after"],
        findings.views[ModelKey("story: after", view="held")],
    )
    assert held.step()[1] == pytest.approx(whole.step()[1], abs=0.05)
    for label, angle in {"story: before": 30, "story: after": 70}.items():
        (group,) = contents.rows("held", label=label, participant="")
        assert group["ci_low"] < np.cos(np.radians(angle)) ** 2 < group["ci_high"]
    assert "perceived gender explains" in views(contents)[0].explained


def test_holding_also_removes_what_goes_with_a_trait_among_the_stimuli(contents):
    latents = contents.stimuli.latents.copy()
    latents[:, 5] = latents[:, 0]  # such as a beard, which the axis does not measure
    stimuli = type(contents.stimuli)(contents.stimuli.ids, latents)
    trials = planted.trials_of(np.random.default_rng(0), stimuli, turned([45]), "a")
    (model,) = planted.analysed(stimuli, trials).models["a"].values()
    assert model.direction[5] > 0.5
    assert HeldTraits(["gender"], AXES, stimuli).held(model).direction[5] == pytest.approx(
        0, abs=1e-6
    )


@pytest.mark.parametrize("adaptive", [False, True])
def test_directions_are_measured_as_latents_however_the_trials_were_chosen(contents, adaptive):
    trials = planted.trials_of(
        np.random.default_rng(0), contents.stimuli, turned([0, 90]), "a", 0.2
    )
    sample = Sample.of(read_trials(contents.stimuli, trials.assign(adaptive=adaptive)), 1, AXES)
    latents = measured(sample, AXES, lambda moves: moves)
    np.testing.assert_allclose(
        latents @ latents.T, sample.directions @ sample.directions.T, atol=1e-4
    )
    assert (np.vecdot(latents, turned([0, 90])) > 0.9).all()


def test_base_faces_are_different_adults(contents):
    young_are_children = replace(AXES, child=np.array([-3.0, 0, -9, 0]))
    faces = base_faces(contents.stimuli, 8, young_are_children)
    assert len(faces) == 8
    assert all(latent[1] > 1.99 for latent in faces.values())


def replies(*values):
    return pd.DataFrame({"participant": list("abcd")[: len(values)], "q_x": values})


def test_replies_are_read_as_people_write_them():
    numbers = read_moderators(replies("2,5", " −1 ", "NA", "rather not say"), ("q_X",)).x
    np.testing.assert_array_equal(numbers, [2.5, -1, np.nan, np.nan])
    assert read_moderators(replies(np.nan, np.nan), ("x",)).x.isna().all()
    assert list(read_memberships(replies(1, 2, np.nan), ("x",)).x.dropna()) == ["1", "2"]
    assert list(read_memberships(replies("a", "Prefer not to say"), ("x",)).x.dropna()) == ["a"]


@pytest.mark.parametrize("values", [("1", "2", "65+"), ("1", "2", "30,000"), ("low", "high", "1")])
def test_a_moderator_that_is_not_plainly_a_number_is_refused(values):
    with pytest.raises(GenrcError, match="not plain numbers"):
        read_moderators(replies(*values), ("x",))


@pytest.mark.parametrize(("axes", "message"), [(None, "needs trait axes"), (AXES, "'sex', which")])
def test_a_trait_that_cannot_be_held_is_named(contents, axes, message):
    with pytest.raises(GenrcError, match=message):
        HeldTraits(["sex"], axes, contents.stimuli)
