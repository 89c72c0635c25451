"""Real people's way through each design, by the server's routes."""

import io
import re
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from browsing import Server
from collection.helpers import PROLIFIC, TWO_CONDITIONS, edit, go_back_in_time
from phase2.helpers import colour_of, come_back, shown_to, sort_faces
from PIL import Image
from typer.testing import CliRunner

import genrc
from genrc import GenrcError
from genrc.analysis.phase_two.raters import screen_raters
from genrc.cli.main import app
from genrc.store import makers
from genrc.study.folder import StudyFolder
from genrc.study.phase2.drafts import make_for

OWN = {"design": "own-against-others", "complete": "CODE-RATED"}


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_makers_return_and_rate_their_own_among_five_others(new_study, api_of, swatches):
    study = new_study(20, recruiting=PROLIFIC, phase2=OWN)
    api = api_of(study)
    sort_faces(api, 9, "PROLIFIC_PID")
    api.answer(api.enrol(PROLIFIC_PID="one-key"), range(22), choice=0)
    assert come_back(api, PROLIFIC_PID="who0")["text"] == "not_open"
    built = study.phase2()
    assert built.makers == {"trustworthy": 9} and "no opposite" in built.left_out["p0010"]
    assert command("phase2", study.path, "--ids").split() == [f"who{n}" for n in range(9)]
    for stranger in ("one-key", "nobody"):
        assert come_back(api, PROLIFIC_PID=stranger)["text"] == "not_invited"

    models, uses, places = genrc.fit_models(StudyFolder(study.path).stimuli, study.trials()), [], []
    for number in range(8):
        task, me = come_back(api, PROLIFIC_PID=f"who{number}"), f"p{number + 1:04}"
        shown = shown_to(api, task)
        names = {maker for maker, _ in shown}
        assert me in names and len(names) == 6 and not task["questionnaire"]
        assert sorted(shown) == [(name, value) for name in sorted(names) for value in range(-2, 3)]
        assert not re.search(r"item-|p00\d\d", str(task))
        uses += names - {me}
        places.append(shown.index((me, 0)))
        api.answer(task, range(4))
        again = come_back(api, PROLIFIC_PID=f"who{number}")
        assert (again["token"], again["saved"]) == (task["token"], 4)
        assert api.finish(task)["code"] == "CODE-RATED"
    assert len(set(places)) > 3
    assert max(Counter(uses).values()) - min(Counter(uses).values()) <= 1

    headers = set()
    for position, (maker, value) in enumerate(shown):
        response = api.get(f"images/{position}", task["token"])
        image = Image.open(io.BytesIO(response.content))
        assert np.abs(image.getpixel((9, 9)) - colour_of(models[maker].at(value))).max() < 4
        headers.add((image.size, *image.info, *response.headers))
    assert len(headers) == 1

    mine = study.ratings().query("participant == @me")
    assert list(zip(mine.maker, mine.value, strict=True)) == shown
    assert mine.rating.tolist() == [position % 3 + 1 for position in range(30)]
    assert (mine.model == "own").tolist() == [maker == me for maker, _ in shown]
    assert api.arrive(PROLIFIC_PID="who0")["code"] == "CODE-DONE"
    assert study.status().phase2.not_returned == ["p0009"]
    assert command("status", study.path, "--pay", "--phase", 2).split() == [
        f"who{n}" for n in range(8)
    ]
    assert api.get("status", api.secret).json()["phase2"]["answers"] == 240


def test_a_guessable_id_needs_its_personal_link(new_study, api_of, swatches):
    study = new_study(20, phase2=OWN)
    api = api_of(study)
    sort_faces(api, 3)
    study.phase2()
    assert come_back(api, id="who1")["text"] == "other_browser"
    printed = command("phase2", study.path, "--links", "https://lab.example.org/faces")
    link = pd.read_csv(io.StringIO(printed)).set_index("platform_id").link["who1"]
    address, token = link.split("#")
    assert address == "https://lab.example.org/faces/?phase=2"
    task = come_back(api, token)
    assert Counter(maker for maker, _ in shown_to(api, task)) == {f"p000{n}": 5 for n in (1, 2, 3)}
    assert come_back(api, token)["token"] == task["token"]
    assert list(study.invitations().platform_id) == ["who0", "who2"]


def test_new_raters_get_balanced_subsets_and_makers_are_kept_out(new_study, api_of, swatches):
    phase2 = {"models": 2, "quota": 3, "complete": "CODE-RATED", "full": "CODE-NO-ROOM"}
    study = new_study(
        20, {"attention_checks": 1}, conditions=TWO_CONDITIONS, recruiting=PROLIFIC, phase2=phase2
    )
    api = api_of(study)
    for task in [api.enrol(PROLIFIC_PID=f"who{n}") for n in range(6)]:
        for position in range(task["length"]):
            api.answer(task, [position], task["checks"].get(str(position)))
    study.phase2()
    assert come_back(api, PROLIFIC_PID="who0")["text"] == "took_part"
    assert command("phase2", study.path, "--ids").split() == [f"who{n}" for n in range(6)]
    for number in range(6):
        task = come_back(api, PROLIFIC_PID=f"rater{number}")
        assert task["screen"]["labels"] == list("1234567") and task["questionnaire"]
        assert (
            task["screen"]["words"]["high"] in ("Very trustworthy", "Very masculine")
            and len(task["checks"]) == 1
        )
        assert api.finish(task, age=30)["code"] == "CODE-RATED"
    assert come_back(api, PROLIFIC_PID="late")["code"] == "CODE-NO-ROOM"
    assert api.arrive(PROLIFIC_PID="rater0")["text"] == "took_part"
    ratings = study.ratings()
    assert set(ratings.value_counts(["participant", "model", "value"])) == {2}
    assert (
        set(ratings.value_counts(["condition", "image"])) == {2} and ratings.image.nunique() == 30
    )
    assert len(study.participants()) == 6 and set(study.participants(2).q_age) == {30}


def test_nobody_rates_for_a_platform_that_could_not_pay_them(new_study, api_of, swatches):
    study = new_study(20, recruiting=PROLIFIC)
    api = api_of(study)
    sort_faces(api, 3, "PROLIFIC_PID")
    study.phase2()
    assert come_back(api, PROLIFIC_PID="rater")["text"] == "not_open"
    assert come_back(api, preview=api.key("preview"))["length"] == 10


def test_real_people_never_see_simulated_people_s_images(new_study, api_of, swatches):
    study = new_study(20)
    study.simulate(4)
    study.phase2()
    assert study.simulate(2).phase == 2
    api = api_of(study)
    assert come_back(api)["text"] == "not_open"
    sort_faces(api, 3)
    assert not study.phase2().simulated and study.ratings().empty
    assert {maker for maker, _ in shown_to(api, come_back(api))} == {"p0001", "p0002", "p0003"}


def test_images_are_frozen_once_anyone_rates_and_latecomers_are_added(new_study, api_of, swatches):
    study = new_study(20)
    settings = study.path / "study.toml"
    sort_faces(api_of(study), 3)
    study.phase2()
    study.phase2()
    assert swatches.rendered == 15
    edit(settings, "values = [-2, -1, 0, 1, 2]", "values = [-1, 0, 1]")
    api = api_of(study)
    assert come_back(api)["text"] == "not_open"
    study.phase2()
    assert come_back(api)["length"] == 9
    before = api.rows("items")
    sort_faces(api, 1, start=3)
    study.phase2()
    assert set(before) < set(api.rows("items")) and swatches.rendered == 15 + 9 + 3

    swatches.digest = "another"
    with pytest.raises(GenrcError, match="another generator"):
        study.phase2()
    edit(settings, 'estimator = "mean-difference"', 'estimator = "bayes"')
    with pytest.raises(GenrcError, match='estimator is "bayes", but people have begun'):
        study.phase2()
    settings.write_text("points = 5".join(settings.read_text().rsplit("points = 7", 1)))
    for verb in (study.phase2, lambda: study.serve(0)):
        with pytest.raises(GenrcError, match=r"phase2\.points is 5, but people have begun"):
            verb()


def test_withdrawal_erases_a_maker_s_images_and_rating_goes_on(
    new_study, api_of, swatches, hosting, tmp_path
):
    study = new_study(20, phase2=OWN, hosting=hosting)
    api = api_of(study)
    tokens = [task["token"] for task in sort_faces(api, 4)]
    study.phase2()
    api.finish(come_back(api, tokens[0]))
    busy = come_back(api, tokens[1])
    position = shown_to(api, busy).index(("p0001", 2))
    image = api.get(f"images/{position}", busy["token"]).content

    with zipfile.ZipFile(study.backup().path) as archive:
        archive.extractall(tmp_path)
    pd.testing.assert_frame_equal(genrc.Study(tmp_path).ratings(), study.ratings())
    restored = api_of(genrc.Study(tmp_path))
    assert restored.get(f"images/{position}", busy["token"]).content == image

    assert study.withdraw("who0").answers == 22 + 20
    assert "p0001" not in str([api.rows(t) for t in ("makers", "items", "showings", "sessions")])
    assert not any(image in file.read_bytes() for file in (study.path / "data").glob("*"))
    filler = api.get(f"images/{position}", busy["token"])
    assert filler.status_code == 200 and filler.content != image
    assert api.finish(busy)["page"] == "complete"
    assert come_back(api, tokens[2])["length"] == 15
    assert set(study.ratings().maker) == {"p0002", "p0003", "p0004"} and len(study.ratings()) == 15
    raters = screen_raters(study.ratings(), study.participants(2), study.settings)
    assert raters.kept.tolist() == [True, False]


def test_the_same_visit_always_ends_in_the_code(new_study, api_of, swatches):
    phase2 = {"design": "same-visit", "show_own": True, "complete": "CODE-LATER"}
    study = new_study(20, recruiting=PROLIFIC, phase2=phase2)
    api, folder = api_of(study), StudyFolder(study.path)

    def sort(name, participant=None):
        task = api.enrol(PROLIFIC_PID=name)
        assert api.finish(task)["page"] == "wait"
        if participant:
            make_for(folder, api.database, participant, swatches)
        return task, api.post("finish", {}, task["token"]).json()

    first, page = sort("first", "p0001")
    assert {maker for maker, _ in shown_to(api, page)} == {"p0001"}
    page = api.finish(page)
    assert page["code"] == "CODE-DONE" and len(page["own"]["images"]) == 5
    api.post("code-shown", {}, page["token"])

    second, rating = sort("second", "p0002")
    assert {maker for maker, _ in shown_to(api, rating)} == {"p0001", "p0002"}
    assert "CODE" not in str(rating) and api.arrive(second["token"])["token"] == rating["token"]
    assert study.status().to_pay == ["first", "second"] and not study.status().worrying
    page = api.finish(rating)
    assert page["code"] == "CODE-DONE" and len(page["own"]["images"]) == 5
    api.post("code-shown", {}, page["token"])

    unlucky, page = sort("unlucky")
    assert page["page"] == "wait"
    go_back_in_time(api.database, 1)
    assert api.post("finish", {}, unlucky["token"]).json()["code"] == "CODE-DONE"
    api.post("code-shown", {}, unlucky["token"])

    assert api.arrive(first["token"])["code"] == "CODE-DONE"
    make_for(folder, api.database, "p0003", swatches)
    assert api.finish(come_back(api, PROLIFIC_PID="unlucky"))["code"] == "CODE-LATER"
    assert all(person.code_shown for person in study.status().people)

    sort("left midway", "p0004")
    assert api.finish(come_back(api, PROLIFIC_PID="left midway"))["code"] == "CODE-LATER"
    assert study.status().phase2.to_pay == ["unlucky", "left midway"]


def test_a_plain_study_rates_any_images_and_partitions_their_variance(tmp_path, api_of):
    (given := tmp_path / "Paintings").mkdir()
    for number, colour in enumerate(np.random.default_rng(0).integers(256, size=(16, 3))):
        Image.new("RGB", (40, 30), tuple(colour.tolist())).save(given / f"Tableau n°{number}.png")
    command("init", tmp_path / "study", "--template", "Ratings", "--images", given)
    study = genrc.Study(tmp_path / "study")
    assert "8 simulated people gave 256 ratings" in command(
        "simulate", study.path, "--participants", 8
    )
    assert "Kept 8 of 8" in command("analyze", study.path)
    shares = pd.read_csv(study.path / "results/rating_variance.csv").set_index("source").share
    expected = genrc.partition_variance(study.ratings(), stimulus="image").shares
    assert shares[list(expected)].to_dict() == pytest.approx(expected)
    assert expected["interaction"] > expected["stimulus"] > 0

    api = api_of(study)
    task = api.enrol()
    assert api.get("images/31", task["token"]).content in {f.read_bytes() for f in given.iterdir()}
    api.finish(task)
    assert study.ratings().value_counts("image").to_dict() == {f.stem: 2 for f in given.iterdir()}
    assert study.status().answers == 32 and study.trials().empty


def test_mistakes_get_a_message(new_study, api_of, tmp_path):
    study = new_study(20, phase2=OWN)
    with pytest.raises(GenrcError, match="Nobody has answered"):
        study.phase2()
    with pytest.raises(GenrcError, match="has no Phase II yet"):
        study.invitations()
    study.simulate(3)
    with pytest.raises(GenrcError, match="Build it with: genrc phase2"):
        study.simulate(3, phase=2)
    study.phase2()
    assert study.simulate(5).participants == 3
    with pytest.raises(GenrcError, match="no simulated maker is left"):
        study.simulate(1)
    assert study.simulate(2, phase=2, replace=True).answers == 30 == len(study.ratings())
    sort_faces(api_of(study), 2)
    with pytest.raises(GenrcError, match='generator is "none"'):
        study.phase2()
    with pytest.raises(GenrcError, match="which needs a generator"):
        new_study(phase2={"design": "same-visit"}).serve(0)
    with pytest.raises(GenrcError, match="no template 'study5'; use 'before-after'"):
        genrc.Study(tmp_path).init("study5")


def test_steps_that_the_analysis_drew_are_not_rendered_again(
    new_study, api_of, swatches, monkeypatch
):
    monkeypatch.setattr("genrc.study.analyzing.continua.NO_GENERATOR", None)
    swatches.resolution = 64
    study = new_study(20, stimuli={"size": 32}, images={"values": [-1, 0, 1]})
    api = api_of(study)
    sort_faces(api, 3)
    steps = study.analyze().tables["continua"]
    for file in steps[["image", "thumbnail"]].iloc[-1]:
        with Image.open(edited := study.path / "results" / file) as image:
            image.point(lambda level: 255 - level).save(edited, comment=image.info["comment"])
    swatches.rendered = 0
    items = study.phase2().items
    assert swatches.rendered == (items.value.abs() == 2).sum() + 1 == 7
    with api.database.reading() as db:
        for item, latent in makers.latents(db, list(items.image)).items():
            image = Image.open(io.BytesIO(makers.image(db, item)))
            assert np.abs(np.asarray(image) - colour_of(np.frombuffer(latent, "<f4"))).max() < 5
            assert image.size == (32, 32) and "comment" not in image.info


def test_serving_says_when_phase_two_has_no_images_yet(new_study, swatches):
    study = new_study(20)
    study.simulate(3)
    study.phase2(images=False)
    with Server(study) as server:
        assert "cannot show the models of 3 people" in server.output
    study.phase2()
    with Server(study) as server:
        assert "cannot show" not in server.output
