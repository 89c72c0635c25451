"""The report as one self-contained page. Each section is a template of its own."""

import re
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from genrc.analysis.phase_one import TABLES
from genrc.analysis.phase_two.findings import RATING_TABLES
from genrc.core.words import counted
from genrc.report import wording
from genrc.report.contents import Contents
from genrc.report.differences import comparisons
from genrc.report.figure_style import colours
from genrc.report.gallery import face_jpegs, galleries, has_images, in_natural_order
from genrc.report.holding import views
from genrc.report.methods import methods
from genrc.report.ratings import RatingReport
from genrc.report.sentences import sentences
from genrc.report.summary import summary

_FILTERS = (
    counted,
    in_natural_order,
    wording.fraction,
    wording.interval,
    wording.listed,
    wording.number,
    wording.p_equals,
    wording.p_value,
    wording.percent,
    wording.racial_note,
    wording.signed,
)


_CONTINUA = {
    "continua": "Each step of each continuum, its status and its image",
    "extra_continua": "The same for sides of comparisons, traits held still and other base faces",
}

_SCRIPT = files("genrc.report").joinpath("templates/report.js").read_text(encoding="utf-8")
#: The page may run its own script and no other, and load nothing but images that lie beside it.
POLICY = (
    "default-src 'none'; img-src 'self' file: data:; style-src 'unsafe-inline'; "
    f"script-src 'sha256-{b64encode(sha256(_SCRIPT.encode()).digest()).decode()}'"
)
#: A figure of more points than this would be too small to read if it were fitted to a phone.
_PHONE = 400

Figures = Mapping[str, Mapping[str, bytes]]


def report_page(contents: Contents, figures: Figures, ratings: RatingReport | None = None) -> str:
    """The HTML, with its style, script, figures and faces inside."""
    environment, shown = _environment(figures, ratings), galleries(contents)
    face_jpeg = face_jpegs(contents, shown)
    environment.globals |= {
        "contents": contents,
        "settings": contents.settings,
        "rows": contents.rows,
        "say": sentences(contents),
        "face": lambda step: _embedded("jpeg", face_jpeg(step)),
        "colours": colours(contents.settings),
    }
    return environment.get_template("report.html").render(
        summary=summary(contents, ratings),
        galleries=shown,
        comparisons=comparisons(contents),
        views=views(contents),
        has_images=has_images(contents),
        methods=methods(contents),
        tables=TABLES | _CONTINUA,
    )


def plain_page(ratings: RatingReport, figures: Figures, record: Mapping[str, Any]) -> str:
    """The report of a study that has ratings alone."""
    template = _environment(figures, ratings).get_template("plain_report.html")
    return template.render(settings=ratings.settings, record=record)


def _environment(figures: Figures, ratings: RatingReport | None) -> Environment:
    environment = Environment(
        loader=PackageLoader("genrc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_in_order,
    )
    environment.filters |= {function.__name__: function for function in _FILTERS}
    environment.globals |= {
        "figures": {name: _embedded("svg+xml", forms["svg"]) for name, forms in figures.items()},
        "wide": {name for name, forms in figures.items() if _points_wide(forms["svg"]) > _PHONE},
        "script": _SCRIPT,
        "policy": POLICY,
        "ratings": ratings,
        "rating_tables": RATING_TABLES,
    }
    return environment


def _in_order(value: object) -> object:
    """What a template writes. Its own markup and embedded images have no need of marks."""
    is_text = type(value) is str and not value.isascii()
    return wording.left_to_right(str(value)) if is_text else value


def _points_wide(svg: bytes) -> float:
    found = re.search(rb'width="([\d.]+)pt"', svg)
    return float(found[1]) if found else 0


def _embedded(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{b64encode(image).decode()}"
