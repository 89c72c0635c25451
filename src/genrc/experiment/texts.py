"""Every word that a participant reads, from the study's text folder."""

import hashlib
import html
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from genrc.core.errors import GenrcError, some
from genrc.core.files import read_text, write_text
from genrc.core.settings.reading import read_toml, validate
from genrc.experiment.questionnaire import Questionnaire

STARTER = Path(__file__).parent / "starter"

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_IN_A_LINK = re.compile(r"%7B(\w+)%7D")
_BEFORE_ASSIGNMENT = ("title", "trials", "minutes")
_ASSIGNED = (*_BEFORE_ASSIGNMENT, "target", "opposite", "context", "participant")
_IN_PHASE_ONE = (*_ASSIGNED, "neutral", "target_key", "opposite_key", "neutral_key")
_IN_PHASE_TWO = (*_ASSIGNED, "points")


def write_starter_texts(text_dir: Path) -> None:
    """Copy the starter texts into a study's text folder, leaving any that it has as they are."""
    for starter in STARTER.iterdir():
        if not (text_dir / starter.name).exists():
            write_text(text_dir / starter.name, read_text(starter))


def read_questionnaire(text_dir: Path) -> Questionnaire:
    """The study's questionnaire."""
    path = _own_or_starter(text_dir, "questionnaire.toml")
    return validate(Questionnaire, read_toml(path), path)


class PageText:
    """A Markdown file with placeholders. HTML in it, or in what fills it, stays text."""

    def __init__(self, path: Path, placeholders: Collection[str]) -> None:
        self.text = read_text(path)
        if not self.text.strip():
            raise GenrcError(f"{path} is empty. Write in it, or delete it to get the starter text.")
        _check_placeholders(path, self.text, placeholders)

    def filled(self, **values: object) -> str:
        """The Markdown with its placeholders filled."""
        return filled(self.text, values)

    def html(self, **values: object) -> str:
        """The page as HTML."""
        page = _PLACEHOLDER.sub(lambda f: html.escape(str(values[f[1]])), _rendered(self.text))
        page = _IN_A_LINK.sub(lambda f: quote(str(values[f[1]])) if f[1] in values else f[0], page)
        return page.replace("<p></p>", "")


class PhaseTexts:
    """The pages of one phase, whose files' names start with `prefix`."""

    def __init__(
        self, text_dir: Path, prefix: str, conditions: list[str], placeholders: Collection[str]
    ) -> None:
        self.consent = PageText(
            _own_or_starter(text_dir, f"{prefix}consent.md"), _BEFORE_ASSIGNMENT
        )
        self.debrief = PageText(_own_or_starter(text_dir, f"{prefix}debrief.md"), placeholders)
        paths = _instructions(text_dir, f"{prefix}instructions", conditions)
        self.instructions = {name: PageText(path, placeholders) for name, path in paths.items()}


class Texts:
    """The text folder, read and checked. The starter text stands in for a file that it lacks."""

    def __init__(self, text_dir: Path, conditions: Iterable[str]) -> None:
        names = list(conditions)
        self.phases = {
            1: PhaseTexts(text_dir, "", names, _IN_PHASE_ONE),
            2: PhaseTexts(text_dir, "rating-", names, _IN_PHASE_TWO),
        }
        self.interface = _interface(_own_or_starter(text_dir, "interface.toml"))
        self.questionnaire = read_questionnaire(text_dir)


def filled(text: str, values: Mapping[str, object]) -> str:
    """A text with its placeholders filled."""
    return _PLACEHOLDER.sub(lambda found: str(values[found[1]]), text)


def version_of(text: str) -> str:
    """A short name for one wording."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@lru_cache(maxsize=256)
def _rendered(text: str) -> str:
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default").render(text)


def _own_or_starter(text_dir: Path, name: str) -> Path:
    return text_dir / name if (text_dir / name).exists() else STARTER / name


def _instructions(text_dir: Path, stem: str, conditions: list[str]) -> dict[str, Path]:
    paths = dict.fromkeys(conditions, _own_or_starter(text_dir, f"{stem}.md"))
    for path in text_dir.glob(f"{stem}-*.md"):
        name = path.stem.removeprefix(f"{stem}-")
        if name not in paths:
            raise GenrcError(f"{path} is named after no condition; there are {some(conditions)}.")
        paths[name] = path
    return paths


def _interface(path: Path) -> dict[str, str]:
    words, starter = read_toml(path), read_toml(STARTER / "interface.toml")
    if unknown := sorted(words.keys() - starter.keys()):
        raise GenrcError(f"{path}: the task has no text called {some(unknown)}.")
    for name, example in starter.items():
        if not isinstance(words.get(name), str):
            raise GenrcError(f'{path} needs a line such as: {name} = "{example}"')
        _check_placeholders(f"{path}, {name}", words[name], _PLACEHOLDER.findall(example))
    if words["direction"] not in ("ltr", "rtl"):
        raise GenrcError(f'{path}: direction is "{words["direction"]}"; use "ltr" or "rtl".')
    return words


def _check_placeholders(place: object, text: str, allowed: Collection[str]) -> None:
    for found in _PLACEHOLDER.finditer(text):
        if found[1] not in allowed:
            choices = ", ".join(f"{{{name}}}" for name in allowed) or "none"
            raise GenrcError(f"{place}: {found[0]} is not a placeholder here; it takes {choices}.")
