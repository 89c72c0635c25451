"""A study that was rehearsed with simulated people, and then meets real ones."""

import pandas as pd
import pytest
from phase2.helpers import sort_faces

import genrc
from genrc import GenrcError


def rehearsed(make_study, design):
    study = make_study(20, phase2={"design": design}, exclusions={"min_median_ms": 0})
    study.simulate(4)
    study.phase2()
    assert study.simulate(4).phase == 2 and len(study.ratings())
    return study


def sources_in(archive):
    people = (pd.read_csv(path) for path in archive.glob("data/*_data.csv"))
    return {source for table in people if "source" in table for source in table.source}


@pytest.mark.parametrize("design", ["new-raters", "own-against-others"])
def test_the_rehearsal_s_phase_two_stops_counting(make_study, api_of, swatches, design):
    study = rehearsed(make_study, design)
    sort_faces(api_of(study), 3)
    second = study.status().phase2
    assert (second.answers, second.others) == (0, {"simulated": 4})
    assert study.ratings().empty and study.participants(2).empty
    for verb in (study.invitations, lambda: study.export(task="ratings")):
        with pytest.raises(GenrcError, match="genrc phase2"):
            verb()
    archive = study.export().path
    assert sources_in(archive) == {"real"} and not (archive / "phase2").exists()
    assert b"sim000" not in (archive / "data" / "answers.sqlite").read_bytes()
    (form,) = (archive / "consent").iterdir()
    assert {form.stem} == set(genrc.Study(archive).participants().consent)

    study.stimuli(discard_simulated=True)
    assert study.status().others == {} and len(study.participants()) == 3


def test_simulated_raters_try_out_real_makers_and_stay_out_of_the_archive(
    make_study, api_of, swatches
):
    study = rehearsed(make_study, "new-raters")
    sort_faces(api_of(study), 3)
    study.phase2()
    study.simulate(3)
    assert set(study.ratings().maker) == {"p0001", "p0002", "p0003"}
    assert sources_in(study.export().path) == {"real"}


def test_with_real_makers_simulated_people_come_for_phase_one(make_study, api_of, swatches):
    study = rehearsed(make_study, "own-against-others")
    sort_faces(api_of(study), 3)
    study.phase2()
    assert study.simulate(1).phase == 1
    with pytest.raises(GenrcError, match="preview link"):
        study.simulate(1, phase=2)
