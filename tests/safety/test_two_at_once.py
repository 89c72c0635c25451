"""A second command that starts in the middle of the first."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from browsing import Server
from collection.helpers import Api
from httpx import Client
from phase2.helpers import come_back, shown_to, sort_faces
from safety.states import before_each_step

from genrc import GenrcError
from genrc.core.files import delete_scratch, replacing
from genrc.store import people
from genrc.store.copying import copy
from genrc.store.database import Database
from genrc.study import answers
from genrc.study.collecting.backups import move_answers
from genrc.study.folder import StudyFolder
from genrc.study.preparing import stimuli

COMMANDS = {
    "stimuli": lambda study: study.stimuli(),
    "simulate": lambda study: study.simulate(1),
    "import": lambda study: study.import_answers(study.path / "a.csv", dry_run=True),
    "phase2": lambda study: study.phase2(images=False),
    "analyze": lambda study: study.analyze(),
    "export": lambda study: study.export(task="psychopy"),
    "backup": lambda study: study.backup(),
    "withdraw": lambda study: study.withdraw("sim0001"),
}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("genrc.core.files._WAIT_SECONDS", 0)
    monkeypatch.setattr("genrc.study.analyzing.results.draw_figures", lambda _: {})


@pytest.mark.parametrize(
    ("first", "allowed"),
    [
        ("analyze", ["backup"]),
        ("simulate", ["backup"]),
        ("export", ["backup"]),
        ("phase2", ["backup"]),
        ("withdraw", []),
        ("stimuli", []),
        ("backup", ["simulate", "import", "phase2", "analyze", "export"]),
    ],
)
def test_a_second_command_is_refused_unless_it_is_harmless(new_study, first, allowed):
    study, outcomes = new_study(20), {}
    study.simulate(2)
    (study.path / "a.csv").write_bytes(b"participant,stimulus,response\na,s0001,target")

    def try_the_others():
        for name in COMMANDS.keys() - outcomes.keys():
            try:
                outcomes[name] = bool(COMMANDS[name](study))
            except GenrcError as error:
                assert "Another genrc command" in str(error)
                outcomes[name] = False

    with before_each_step(try_the_others):
        COMMANDS[first](study)
    assert outcomes and {name for name in outcomes if outcomes[name]} == set(allowed)


def test_an_analysis_sees_one_moment_while_people_answer(new_study, api_of, monkeypatch):
    study = new_study(20)
    api, read = api_of(study), answers.participants
    sort_faces(api, 2)
    api.answer(late := api.enrol(), range(5))

    def finish_first(*arguments):
        api.finish(late)
        return read(*arguments)

    monkeypatch.setattr(answers, "participants", finish_first)
    assert study.analyze().tables["participants"].finished.tolist() == [True, True, False]


def test_someone_who_begins_while_stimuli_are_chosen_freezes_them(new_study, api_of, monkeypatch):
    study = new_study()
    api, choose, tasks = api_of(study), stimuli.StimulusSource, []

    def enrol_first(*arguments):
        tasks.append(api.enrol())
        return choose(*arguments)

    monkeypatch.setattr(stimuli, "StimulusSource", enrol_first)
    with pytest.raises(GenrcError, match="just begun"):
        study.stimuli(["s0001"])
    api.finish(tasks[0])
    assert study.trials().stimulus.nunique() == 10


def test_nobody_begins_once_the_stimuli_are_being_replaced(new_study, api_of):
    study, replies = new_study(), []
    api = api_of(study)
    enrolment = api.enrolment()

    def enrol():
        if (study.path / "stimuli" / ".retired.npz").exists():
            replies.append(pool.submit(api.post, "enrol", enrolment))

    with ThreadPoolExecutor() as pool, before_each_step(enrol):
        study.stimuli(["s0001"])
    assert {reply.result().status_code for reply in replies} == {503}


def test_a_rater_who_comes_during_phase2_gets_only_whole_images(new_study, api_of, swatches):
    study = new_study(20, phase2={"models": 2})
    api, tasks = api_of(study), []
    sort_faces(api, 3)

    def come(*_):
        tasks.append(come_back(api))

    render = swatches.render_each
    swatches.render_each = lambda *given: (come() or image for image in render(*given))
    built = study.phase2()
    raters = [task for task in tasks if task["page"] == "task"]
    assert raters and tasks[0]["text"] == "not_open" and sum(built.makers.values()) == 3
    for task in (raters[0], raters[-1]):
        assert None not in shown_to(api, task)
        images = (api.get(f"images/{n}", task["token"]) for n in range(task["length"]))
        assert {image.headers["content-type"] for image in images} == {"image/jpeg"}


def test_many_can_create_one_database_at_once(tmp_path):
    start = threading.Barrier(4)

    def secret(path):
        start.wait()
        with Database(path) as database, database.reading() as db:
            return people.secret(db)

    with ThreadPoolExecutor(4) as pool:
        for attempt in range(5):
            assert len(set(pool.map(secret, [tmp_path / f"{attempt}.sqlite"] * 4))) == 1


def test_a_move_to_postgresql_that_was_cut_short_is_finished(new_study, api_of, postgres):
    study, address = new_study(), postgres.new_database()
    api = api_of(study)
    api.finish(api.enrol())
    with Database(address) as target:
        copy(api.database, target)
    api.database.close()
    toml, stated = study.path / "study.toml", f'database = "{address}"'
    toml.write_text(toml.read_text("utf-8").replace('database = ""', stated), "utf-8")
    move_answers(StudyFolder(study.path))
    assert len(study.trials()) == 11 and not list(study.path.glob("data/*"))


def test_only_the_scratch_files_of_dead_writers_are_swept(tmp_path):
    dead = [tmp_path / f".partial-0123abcd{ending}" for ending in ("-a.png", ".lock")]
    for path in (*dead, tmp_path / ".partial-notes"):
        path.touch()
    with replacing(tmp_path / "b.txt") as scratch:
        scratch.write_bytes(b"whole")
        assert not any(path.exists() for path in dead) and not delete_scratch(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [".partial-notes", "b.txt"]
    assert (tmp_path / "b.txt").read_bytes() == b"whole"


def test_a_new_secret_shuts_out_the_old_one_and_no_participant(new_study, api_of):
    study = new_study()
    old = api_of(study)
    leaked, pilot, task = old.secret, old.key("pilot"), old.enrol(id="ann")
    old.answer(task, range(4))
    with Server(study, "--new-secret") as server, Client(base_url=server.url) as client:
        new = Api(client, old.database)
        assert new.get("status", server.researcher_url.partition("#")[2]).status_code == 200
        assert [api.get("status", leaked).status_code for api in (old, new)] == [403, 403]
        assert new.arrive(pilot=pilot)["text"] == "bad_link"
        assert new.arrive(task["token"], id="ann")["saved"] == 4
        # The page names the place in the browser where a person's token and unsent answers are.
        assert client.get("").text == old.client.get("").text
    assert study.participants().participant.tolist() == ["p0001"]
