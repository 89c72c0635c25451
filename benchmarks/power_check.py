"""`genrc power` beside studies that are simulated afresh and given the report's own tests.

`genrc power` draws every study from one set of people, turns their picture by an angle, and uses
closed forms for Phase II. Here nobody is in two studies, pictures differ in the minds, and Phase II
is tested by its mixed models. The effect size is measured on everyone, and given to `genrc power`.
"""

import argparse
import tempfile
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

import genrc
from genrc.analysis import differences
from genrc.analysis.phase_two.levels import level_test
from genrc.analysis.phase_two.slopes import fit_headline, slope_tests
from genrc.core.arrays import unit
from genrc.core.axes import FFHQ, shipped_axes
from genrc.core.formats import Scale, Sort
from genrc.core.formats.sort import SCORES
from genrc.core.settings.conditions import Judgment
from genrc.core.settings.stimuli import StimulusSettings
from genrc.core.threads import one_thread
from genrc.core.visual_model import VisualModel
from genrc.simulation.minds import Population
from genrc.stimuli.portraits import portraits

TRIALS, RELIABILITY, SHARED, TURN, ALPHA = 100, 0.5, 0.3, 0.55, 0.05
#: A side that agrees less and is noisier.
WEAK = {"shared": 0.15, "reliability": 0.35}
TRAIT, TURNED, RATED = "trustworthy", "electable", "smart"
STIMULI = portraits(StimulusSettings(count=TRIALS), 1)[0]
CENTRE = STIMULI.latents.mean(axis=0)


def population(trait, name="people", shared=SHARED, reliability=RELIABILITY):
    judgment = Judgment(name=name, target=trait)
    axes = shipped_axes(FFHQ)
    return Population(STIMULI, axes, judgment, 1, reliability=reliability, shared=shared)


def directions(minds):
    """Each person's unit mean difference, from a sort of every stimulus."""
    trials = [[name] for name in STIMULI.ids]
    scores = np.array([[SCORES[r] for r in mind.responses(Sort(), trials)] for mind in minds])
    target, opposite = (side / side.sum(1, keepdims=True) for side in (scores > 0, scores < 0))
    return unit((target - opposite) @ STIMULI.latents)


def predicted(column, people, settings, **assumptions):
    """On the same faces, since another hundred can change the power by ten points or more."""
    given = {"reliability": RELIABILITY, "shared": SHARED, "excluded": 0, "stability": 1}
    same_faces = patch("genrc.study.analyzing.power.stand_in_stimuli", return_value=STIMULI)
    with tempfile.TemporaryDirectory() as folder, same_faces:
        study = genrc.Study(folder).init(stimuli={"count": TRIALS}, **settings)
        found = study.power(people=[people], trials=[TRIALS], **given, **assumptions)
    return found.table[column].item()


def conditions(count, blocks=1):
    parts = [{"name": f"block {n}", "target": TRAIT} for n in range(blocks)]
    return {"conditions": [{"name": f"condition {n}", "blocks": parts} for n in range(count)]}


def phase_one(studies, most=30):
    count, plain, weak = studies * most, population(TRAIT), population(TRAIT, **WEAK)
    start, other = (population(trait, shared=1).mind(0).impressions for trait in (TRAIT, TURNED))
    # The turn is among the latents. A turn among impressions would also change how people agree.
    line, aside = (impressions @ (STIMULI.latents - CENTRE) for impressions in (start, other))
    overlap = (aside @ line) / (line @ line)
    across = (
        (other - overlap * start) * np.linalg.norm(line) / np.linalg.norm(aside - overlap * line)
    )

    def answering(occasion, turns, people=plain):
        """People whose shared judgment has turned towards another trait, and is no weaker."""
        minds = (people.mind(person, occasion) for person in range(count))
        turns = np.broadcast_to(turns, count)[:, None]
        changes = np.sqrt(people.shared) * ((np.cos(turns) - 1) * start + np.sin(turns) * across)
        return directions(
            replace(mind, impressions=mind.impressions + change)
            for mind, change in zip(minds, changes, strict=True)
        )

    values = np.random.default_rng(1).standard_normal(count)
    first, again, later, moderated = map(answering, range(4), (0, 0, TURN, TURN / 2 * values))
    weak_first, weak_later = answering(4, 0, weak), answering(5, TURN, weak)

    def others(at):
        """Other people than the study's own: those of the next study."""
        return (at + most) % count

    def apart(turned):
        return lambda at: differences.between_groups(first[at], turned[others(at)])

    def paired(turned):
        return lambda at: differences.within_people(first[at], turned[at])

    def changed(start, turned):
        return lambda at: differences.between_changes(
            (start[at], turned[at]), (first[others(at)], again[others(at)])
        )

    def along(at):
        return differences.along_number(moderated[at], values[at])

    unlike = {f"other_{name}": value for name, value in WEAK.items()}
    for name, people, settings, test, assumed in (
        ("conditions", 20, conditions(2), apart(later), {}),
        ("blocks", 8, conditions(1, 2), paired(later), {}),
        ("change", 12, conditions(2, 2), changed(first, later), {}),
        ("moderator", 30, {"analysis": {"moderators": ["age"]}}, along, {}),
        ("conditions", 30, conditions(2), apart(weak_later), unlike),
        ("blocks", 15, conditions(1, 2), paired(weak_later), unlike),
        ("change", 20, conditions(2, 2), changed(weak_first, weak_later), unlike),
    ):
        angle = test(np.arange(count)).test()["estimate"]
        p = [test(at + np.arange(people)).p for at in range(0, count, most)]
        cases = {", one side weaker": assumed, ", that left unsaid": {}} if assumed else {"": {}}
        for label, given in cases.items():
            power = predicted(f"power_{name}", people, settings, angle=angle, **given)
            yield name + label, people, f"{angle:.0f}°", p, power


def rated(raters, models, values, each):
    """The ratings of `each` of the models from every rater, in rotation."""
    rows = []
    for number, mind in enumerate(raters):
        images = {
            f"{side} {maker} {value}": own[maker].at(value)
            for side, own in models.items()
            for maker in {(number * each + at) % len(own) for at in range(each)}
            for value in values
        }
        said = mind.facing(images).responses(Scale(7), [[name] for name in images])
        for (side, maker, value), rating in zip(map(str.split, images), said, strict=True):
            rows.append((str(number), side + maker, side, float(value), float(rating)))
    table = pd.DataFrame(rows, columns=["participant", "maker", "model", "value", "rating"])
    return table.assign(image=table.maker + table.value.astype(str))


def models_of(people, subgroup=1):
    found = unit(directions(people).reshape(-1, subgroup, len(CENTRE)).mean(axis=1))
    return [VisualModel(own, CENTRE, float((STIMULI.latents @ own).std())) for own in found]


def phase_two(studies):
    makers, raters = population(TRAIT), population(RATED, "raters")
    for people, subgroup, d in ((10, 1, 0.5), (20, 4, 0.4), (20, 4, 0)):
        tables = []
        for study in range(studies):
            sides = {
                side: models_of([makers.mind(f"{study}{side}{p}") for p in range(people)], subgroup)
                for side in "ab"
            }
            tables.append(rated([raters.mind(f"{study} {r}") for r in range(20)], sides, [2], 10))
        shift = d * pd.concat(tables).rating.std()
        shifted = (t.assign(rating=t.rating + shift * (t.model == "a")) for t in tables)
        p = [level_test(table, "a", "b")["p"] for table in shifted]
        settings = conditions(2) | {
            "phase2": {"traits": [RATED], "values": [2], "subgroup": subgroup}
        }
        name = "ratings" + f", subgroups of {subgroup}" * (subgroup > 1)
        yield (
            name,
            people,
            f"d = {d}",
            p,
            predicted("power_ratings", people, settings, d=d, raters=10),
        )
    p = []
    for study in range(studies):
        models = {"a": models_of([makers.mind(f"{study} maker {p}") for p in range(4)])}
        table = rated([makers.mind(f"{study} {r}") for r in range(4)], models, [-2, 0, 2], 10)
        p.append(slope_tests(fit_headline(table, "a", by_makers=False), "a").p[0])
    yield "valid", 4, "", p, predicted("power_valid", 4, {"phase2": {"values": [-2, 0, 2]}})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--phase", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    print("test | people | effect | afresh | genrc power")
    with one_thread():
        for phase in options.phase:
            for name, people, effect, p, power in (phase_one, phase_two)[phase - 1](
                options.studies
            ):
                found = np.mean(np.array(p) <= ALPHA)
                print(f"{name} | {people} | {effect} | {found:.0%} | {power:.0%}", flush=True)
