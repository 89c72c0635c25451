"""A study on a real server, and a participant in a real browser."""

import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from genrc.server import running
from genrc.store import people, tables
from genrc.study.collecting.serving import study_app
from genrc.study.folder import StudyFolder
from genrc.study.storage import open_database

TABLET = {"viewport": {"width": 820, "height": 1100}, "has_touch": True, "is_mobile": True}
PHONE = TABLET | {"viewport": {"width": 390, "height": 844}}
SMALL_LAPTOP = {"viewport": {"width": 1366, "height": 657}}
#: That laptop at 200% zoom.
ZOOMED = {"viewport": {"width": 683, "height": 328}, "device_scale_factor": 2}


def program(name, *usual_places):
    """A program on the PATH or at a glob of its usual places. The test is skipped without it."""
    usual = [path for place in usual_places for path in Path("/").glob(place.lstrip("/"))]
    found = shutil.which(name) or max(map(str, usual), default=None)
    return found or pytest.skip(f"{name} is not installed")


def eventually(condition, seconds=30):
    """Wait until a function returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.02)
    return result


class Server:
    """`with Server(study) as server:` gives `url`, `preview_url` and `researcher_url`."""

    def __init__(self, study, *options):
        self.command = [sys.executable, "-m", "genrc", "serve", str(study.path), *options]
        self.port = 0

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        self._log.touch()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    @property
    def output(self):
        """All that it has printed."""
        return self._log.read_text(encoding="utf-8")

    def start(self):
        """Start it, on the same port as before if it has run before."""
        before = len(self.output)
        with self._log.open("ab") as log:
            command = [*self.command, "--port", str(self.port)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        eventually(lambda: "Ctrl+C" in self.output[before:] or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.output
        links = re.findall(r"http\S+", self.output[before:])
        link, self.preview_url, *_, self.researcher_url = links
        self.url = link.partition("?")[0]
        self.port = int(self.url.rstrip("/").rpartition(":")[2])

    def kill(self):
        """End it and its workers without warning."""
        if self.process.poll() is None:
            parent = psutil.Process(self.process.pid)
            for process in [parent, *parent.children(recursive=True)]:
                process.kill()
        self.process.wait()


class Served:
    """Serves a study from a thread, which starts sooner than a `Server` but cannot be killed."""

    def __init__(self, study):
        self._path = study.path

    def __enter__(self):
        self._database = open_database(StudyFolder(self._path))
        self.reload()
        listener = running.listen("127.0.0.1", 0)
        self.url = running.address(listener)
        options = {"log_config": None, "access_log": False, "lifespan": "off", "ws": "none"}
        self._server = uvicorn.Server(uvicorn.Config(self._serve, interface="asgi3", **options))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()
        self._database.close()

    def reload(self):
        """Serve the study's files as they are now."""
        self._app = study_app(StudyFolder(self._path), self._database)

    @property
    def links(self):
        """What follows `url` in each kind of link."""
        with self._database.reading() as db:
            secret = {"Authorization": f"Bearer {people.secret(db)}"}
        return httpx.get(f"{self.url}api/status", headers=secret, trust_env=False).json()["links"]

    def answers(self):
        """The rows of the database's answers, practice and checks too."""
        with self._database.reading() as db:
            return db.execute(tables.answers.select().order_by("session", "position")).all()

    async def _serve(self, *request):
        await self._app(*request)


@contextmanager
def chromium(*, whole=False):
    """A browser that makes no requests of its own.

    Chromium's headless shell is the same engine at half the cost, so it serves unless the `whole`
    browser is asked for or the shell is not installed.
    """
    path = (not whole and shutil.which("chromium-headless-shell")) or program("chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
        browser = playwright.chromium.launch(executable_path=path, args=quiet)
        yield browser
        browser.close()


class Participant:
    """Takes the task on a Playwright page."""

    def __init__(self, page):
        self.page = page

    def sees(self, name):
        """Wait for the page of the task that has this name."""
        self._until(f"document.querySelector('main[data-page={name}]') !== null")

    def begin(self, url):
        """Open a link, consent, and pass the instructions."""
        self.page.goto(url)
        self.page.click("#agree")
        self.page.click("#begin")

    def position(self):
        """Wait for a trial that takes an answer, passing breaks. None once the trials are over."""
        while (state := self._until(_STATE)) == "pause":
            self.page.click("#continue")
        return None if state == "over" else int(state)

    def image(self):
        """The bytes of the image on the screen, as a PNG."""
        return self.page.locator("#stage img").screenshot()

    def answer(self, count=None, key=lambda position: "123"[position % 3]):
        """Answer some trials, or all that are left, with `key(position)`. Returns the keys."""
        pressed = []
        while len(pressed) != count and (position := self.position()) is not None:
            pressed.append(key(position))
            self.page.keyboard.press(pressed[-1])
        return pressed

    def finish(self):
        """Answer what is left, skip the questionnaire, and wait for the last page."""
        self.answer()
        if self.page.locator("#submit").count():
            self.page.click("#submit")
        self.sees("complete")

    def boxes(self, selector):
        """Where the elements that match are, each as x, y, width, height, right and bottom."""
        script = "all => all.map(element => element.getBoundingClientRect().toJSON())"
        return self.page.eval_on_selector_all(selector, script)

    def fits(self, selector):
        """Whether there are such elements, and all are wholly in the window."""
        window, boxes = self.page.viewport_size, self.boxes(selector)
        return bool(boxes) and all(
            min(box["x"], box["y"]) >= 0
            and box["right"] <= window["width"]
            and box["bottom"] <= window["height"]
            for box in boxes
        )

    def _until(self, expression):
        return self.page.wait_for_function(f"() => {expression}").json_value()


_STATE = """{
    const page = document.querySelector("main")?.dataset.page;
    if (["break", "practice_over"].includes(page)) return "pause";
    const afterTrials = ["questionnaire", "saving", "complete", "text", "instructions"];
    if (afterTrials.includes(page)) return "over";
    return document.getElementById("stage")?.dataset.position;
}"""
