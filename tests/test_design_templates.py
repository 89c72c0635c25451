"""The templates of the field's designs."""

import numpy as np
import pytest

import genrc
from genrc.experiment.plan import sizes
from genrc.study.preparing.stimulus_source import StimulusSource
from genrc.study.templates import read_template


def test_a_template_brings_its_texts_and_keeps_any_that_are_there(tmp_path):
    (tmp_path / "text").mkdir()
    (tmp_path / "text/story.md").write_text("Mine.")
    study = genrc.Study(tmp_path).init("before-after")
    for block in (block for c in study.settings.conditions for block in c.sequence):
        assert block.is_judgment or (tmp_path / "text" / block.key).is_file()
    assert (tmp_path / "text/story.md").read_text() == "Mine."


@pytest.mark.parametrize(("name", "trials"), [("pairs", 300), ("grid", 25), ("before-after", 150)])
def test_a_template_has_the_trials_that_its_notes_name(name, trials, tmp_path):
    settings = genrc.Study(tmp_path).init(name).settings
    count, block = settings.stimuli.count, next(iter(settings.conditions[0].judgments.values()))
    pairs = count // 2 * (settings.stimuli.method == "variations")
    assert sizes(block, count, settings.task, pairs)[0] == trials
    assert f" {trials} " in read_template(name).notes


def test_a_rehearsal_of_before_and_after_finds_the_planted_change_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(StimulusSource, "write_images", lambda *_: {})
    monkeypatch.setattr("genrc.study.analyzing.results.draw_figures", lambda *_: {})
    study = genrc.Study(tmp_path)
    study.init("before-after", estimator="mean-difference").stimuli()
    study.simulate(24)
    tables = study.analyze(images=False).tables
    p = tables["direction_tests"].set_index(["kind", "group"]).p
    assert max(p["blocks", "story: after"], p["changes", "story"]) < 0.001
    assert min(p["blocks", "control: after"], p["conditions", "story: before"]) > 0.01
    scale = tables["participants"].filter(like="q_trust_in_managers").corr().iloc[0]
    assert np.sign(scale).tolist() == [1, 1, -1, 1, -1]
