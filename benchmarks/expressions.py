"""How often screening's two expression checks reject faces with known expressions.

    python benchmarks/expressions.py LONDON_PHOTOS OMI    # OMI: images/ and attribute_means.csv

The generated faces are model-labelled, from contact sheets without scores.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import genrc
from genrc.core.pictures import open_image
from genrc.photos.expressions import ExpressionCheck, SmileCheck
from genrc.photos.features import as_input, rendered
from genrc.photos.landmarks import Landmarks
from genrc.training.examining import examine

#: Of seeds 5000 to 5119 at truncation 0.7. The others smile clearly.
NO_SMILE = """2 7 12 16 20 21 27 28 29 30 31 33 36 45 46 59 63 65 67 70 72 74 85 86 90 98 100 102
111 116 118"""
FAINT_SMILE = """0 3 4 5 6 18 19 22 23 26 34 44 53 68 73 75 76 77 78 80 81 92 97 103 104 105 107
112 113 115 117 119"""

#: Of the first 240 untruncated faces from seed 90000 on that `SmileCheck` passes. The others are
#: in between.
NEUTRAL = """18 25 36 37 55 61 62 69 83 92 98 107 110 113 118 128 131 138 139 145 149 153 166 180
182 186 194 196 205 208 228 233 238 239 255 281 282 291 294 299 312 313 325 329 330 358 364 388
391 405 417 424 433 439 441 452 465 466 484 487 506 511 512 515 523 535 567 589 618"""
EXPRESSIVE = """42 53 137 155 195 201 207 245 254 270 286 308 327 341 351 383 386 404 450 456 461
514 546 563 571 577 612 617"""


def generated():
    generator = genrc.load_generator()
    none, faint, neutral, expressive = (
        [*map(int, text.split())] for text in (NO_SMILE, FAINT_SMILE, NEUTRAL, EXPRESSIVE)
    )
    for name, first, numbers, truncation in (
        ("no smile", 5000, none, 0.7),
        ("faint smile", 5000, faint, 0.7),
        ("clear smile", 5000, sorted(set(range(120)) - {*none, *faint}), 0.7),
        ("plainly neutral", 90_000, neutral, 1),
        ("gaping, scowling or grimacing", 90_000, expressive, 1),
    ):
        latents = generator.from_seeds([first + number for number in numbers])
        yield f"Generated, {name}", rendered(generator, generator.truncate(latents, truncation))


def rated(omi):
    happy = pd.read_csv(omi / "attribute_means.csv", index_col="stimulus")["happy"]
    for name, chosen in {"under 40": happy < 40, "over 60": happy > 60}.items():
        paths = (omi / "images" / f"{number}.jpg" for number in happy.index[chosen])
        yield f"OMI, rated {name} for happy", np.stack([as_input(open_image(p)) for p in paths])


def report(name, images, *checks):
    counts = [(np.max([*check(images).values()], axis=0) > 0).sum() for check in checks]
    print(f"| {name} | {len(images)} | {' | '.join(map(str, counts))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("london", type=Path)
    parser.add_argument("omi", type=Path)
    arguments, checks = parser.parse_args(), (ExpressionCheck(), SmileCheck())
    print("| Images | Number | Rejected | With `--smiles-only` |\n|---|---|---|---|")
    landmarks, photos = Landmarks(), sorted(arguments.london.glob("*.jpg"))
    aligned = [as_input(examine(path, 1024, landmarks).image) for path in photos]
    report("London Set, neutral", np.stack(aligned), *checks)
    for name, images in generated():
        report(name, images, *checks)
    for name, images in rated(arguments.omi):
        report(name, images, checks[0])  # the scorer was fitted to these


if __name__ == "__main__":
    main()
