"""False positives, power and coverage of the tests of whether people picture things differently.

    python benchmarks/difference_error_rates.py --studies 500

The stimuli and simulated people are those of `error_rates.py`. Each study has its own stimuli and
judgment. Its true angle is that between the mean directions of 1,000 further people on each side.
"""

import argparse

import numpy as np
import pandas as pd
from error_rates import ALPHA, STIMULI, World, w_space
from scipy.linalg import orth

from genrc.analysis import differences
from genrc.analysis.holding import shared_part
from genrc.core.arrays import unit
from genrc.core.progress import track
from genrc.estimators.mean_difference import contrasts

CLEAR, NOISY, TURN, SHARED, CROWD = 0.65, 0.35, 0.7, 0.4, 1000


class Judges:
    """Simulated people on one stimulus set, whose shared judgment can be turned by an angle."""

    def __init__(self, world, cues):
        self.world, self.cues, self.random = world, cues, world.random
        self.common, aside = unit(self.random.standard_normal((2, len(cues))) @ cues)
        self.aside = unit(aside - (aside @ self.common) * self.common)
        self.seen_cues = cues @ world.seen.T
        self.points = world.blank.points
        self.traits = self.random.standard_normal((8, len(cues))) @ self.seen_cues
        self.traits -= self.traits.mean(axis=1, keepdims=True)

    def private(self, size):
        """What each of some new people sees in each face, apart from the shared judgment."""
        mixes = self.random.standard_normal((size, len(self.cues)))
        lengths = np.sqrt(np.vecdot(mixes @ (self.cues @ self.cues.T), mixes))
        return mixes @ self.seen_cues / lengths[:, None]

    def answer(self, private, clarity, turn=0.0, rated=False, shared=SHARED):
        """People's unit directions, and those directions' changes on some traits."""
        random, column = self.random, (len(private), 1)
        turn, clarity = (np.reshape(value, (-1, 1)) for value in (turn, clarity))
        common, aside = (self.world.seen @ line for line in (self.common, self.aside))
        judgment = np.cos(turn) * common + np.sin(turn) * aside
        seen = np.sqrt(shared) * judgment + np.sqrt(1 - shared) * private
        clarity = clarity * random.uniform(0.6, 1.4, column)
        looks = np.sqrt(clarity) * seen + np.sqrt(1 - clarity) * random.standard_normal(seen.shape)
        looks += random.normal(0, 0.3, column)
        if rated:
            scores = np.round(1.4 * looks).clip(-3, 3)
            scores -= scores.mean(axis=1, keepdims=True)
        else:
            scores = np.sign(looks) * (np.abs(looks) > random.uniform(0.05, 0.5, column))
        weights = contrasts(scores).astype("f4")
        directions = weights @ self.points
        lengths = np.linalg.norm(directions, axis=1, keepdims=True).clip(min=1e-12)
        return (directions / lengths).astype(float), weights @ self.traits.T / lengths


def groups(judges, sizes, clarity=CLEAR, turn=0.0):
    one = judges.answer(judges.private(sizes[0]), clarity, turn)
    other = judges.answer(judges.private(sizes[1]), CLEAR if clarity <= CLEAR else NOISY)
    return differences.between_groups(one[0], other[0]), [np.vstack([one[1], other[1]])]


def blocks(judges, sizes, clarity=CLEAR, turn=0.0, rated=False):
    private = judges.private(sizes[0])
    first, second = judges.answer(private, CLEAR), judges.answer(private, clarity, turn, rated)
    return differences.within_people(first[0], second[0]), [first[1], second[1]]


def changes(judges, sizes, clarity=CLEAR, turn=0.0):
    """Both groups' judgment turns by 20°, and the small group's by `turn` more."""
    directions, traits = [], []
    for size, own_clarity, own_turn in ((sizes[0], clarity, turn), (sizes[1], CLEAR, 0)):
        private = judges.private(size)
        both = judges.answer(private, CLEAR), judges.answer(private, own_clarity, 0.35 + own_turn)
        directions.append([block[0] for block in both])
        traits.append([block[1] for block in both])
    return differences.between_changes(*directions), list(map(np.vstack, zip(*traits, strict=True)))


def number(judges, sizes, noisier=False, turn=0.0):
    """The number is skewed, as prejudice scores are."""
    values = judges.random.gamma(2, 1, sum(sizes))
    standard = (values - 2) / np.sqrt(2)
    clarity = CLEAR / (1 + values / 2) if noisier else CLEAR
    directions, traits = judges.answer(judges.private(len(values)), clarity, turn / 2 * standard)
    return differences.along_number(directions, values), [traits]


CASES = {
    "groups, alike": (groups, {}),
    "groups, the small one noisier": (groups, {"clarity": NOISY}),
    "groups, the large one noisier": (groups, {"clarity": CLEAR + 0.01}),
    "groups, turned": (groups, {"clarity": NOISY, "turn": TURN}),
    "blocks, alike": (blocks, {}),
    "blocks, the second noisier": (blocks, {"clarity": NOISY}),
    "blocks, the second rated": (blocks, {"rated": True}),
    "blocks, turned": (blocks, {"clarity": NOISY, "turn": TURN / 2}),
    "changes, alike": (changes, {}),
    "changes, one group grows noisier": (changes, {"clarity": NOISY}),
    "changes, turned": (changes, {"clarity": NOISY, "turn": TURN / 2}),
    "number, unrelated": (number, {}),
    "number, goes with noise": (number, {"noisier": True}),
    "number, turns": (number, {"noisier": True, "turn": TURN}),
}


def one_study(judges, sizes):
    for name, (make, options) in CASES.items():
        difference, traits = make(judges, sizes, **options)
        test, on_traits = difference.test(), difference.on(traits)
        angle, true_traits = 0.0, np.zeros(len(on_traits))
        if options.get("turn"):
            crowd, crowd_traits = make(judges, (CROWD, CROWD * (make is not number)), **options)
            angle, true_traits = true_values(crowd, crowd_traits)
        ends = [estimate.interval() for estimate in on_traits]
        covered = [e["ci_low"] <= t <= e["ci_high"] for e, t in zip(ends, true_traits, strict=True)]
        yield {
            "case": name,
            "rejected %": 100 * (test["p"] <= ALPHA),
            "at .01": 100 * (test["p"] <= 0.01),
            "untestable %": 100 * (not difference.is_testable),
            "true": angle,
            "estimate": test["estimate"],
        } | (
            {
                "covered %": 100 * (test["ci_low"] <= angle <= test["ci_high"]),
                "width": test["ci_high"] - test["ci_low"],
                "traits covered %": 100 * np.mean(covered),
            }
            if difference.is_testable
            else {}
        )


def one_side_shares_nothing(judges, sizes):
    """Its people judge with care, but each by something else. There should be no angle."""
    alike = judges.answer(judges.private(sizes[1]), CLEAR)[0]
    apart = judges.answer(judges.private(sizes[0]), CLEAR, shared=0)[0]
    is_testable = differences.between_groups(apart, alike).is_testable
    return {"case": "groups, the small one shares nothing", "untestable %": 100 * (not is_testable)}


def held_share(judges, size):
    """The share that two traits explain, of which one is near the judgment."""
    near = judges.world.seen @ (judges.common + judges.aside)
    span = orth((np.array([near - near.mean(), judges.traits[0]]) @ judges.points).T)
    some, crowd = (judges.answer(judges.private(n), NOISY)[0] for n in (size, CROWD))
    truth = np.sum((unit(crowd.mean(axis=0)) @ span) ** 2)
    found = shared_part(some @ span, some)
    covered = found["ci_low"] <= truth <= found["ci_high"]
    return {
        "case": "share held, %",
        "true": 100 * truth,
        "estimate": 100 * found["estimate"],
        "untestable %": 100 * np.isnan(found["estimate"]),
        "covered %": np.nan if np.isnan(found["estimate"]) else 100 * covered,
        "width": 100 * (found["ci_high"] - found["ci_low"]),
    }


def true_values(crowd, traits):
    """The angle and the trait differences of so many people that noise hardly counts."""
    gap, differ = 0, 0
    for side, weights in zip(crowd.sides, crowd.weights, strict=True):
        mean = weights @ crowd.blocks[side.block]
        gap = gap + side.sign * unit(mean)
        differ = differ + side.sign * weights @ traits[side.block] / np.linalg.norm(mean)
    return np.degrees(2 * np.arcsin(min(np.linalg.norm(gap) / 2, 1))), differ


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--method", choices=["sampled", "pool"], default="sampled")
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--sizes", type=int, nargs=2, default=[12, 36])
    parser.add_argument("--nulls", action="store_true", help="only the true nulls, which is quick")
    options = parser.parse_args()
    if options.nulls:
        for name in [name for name, (_, given) in CASES.items() if given.get("turn")]:
            del CASES[name]
    (variances, cues), rows = w_space(), []
    for seed in track(range(options.studies), "Simulating studies", options.studies):
        world = World(options.method, STIMULI, variances, np.random.default_rng(seed))
        judges = Judges(world, cues)
        rows += one_study(judges, options.sizes)
        if not options.nulls:
            rows.append(held_share(judges, options.sizes[0]))
        rows.append(one_side_shares_nothing(judges, options.sizes))
    print(pd.DataFrame(rows).groupby("case", sort=False).mean().to_string(float_format="%.1f"))


if __name__ == "__main__":
    main()
