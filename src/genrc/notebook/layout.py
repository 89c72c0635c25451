"""The parts of a view, and their HTML."""

import io
from base64 import b64encode
from dataclasses import dataclass, field

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image, ImageOps

_SIZE = 192

#: An image, or words to show in its place, and the label under it.
Tile = tuple[Image.Image | str, str]


@dataclass(frozen=True)
class View:
    """A title, then rows of pictures and tables under their headings, then notes."""

    title: str
    rows: dict[str, list[Tile]] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def html(self) -> str:
        """A fragment that holds its own pictures, so that a saved notebook keeps them."""
        templates = Environment(
            loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
        )
        templates.filters |= {"embedded": _embedded, "table": _table}
        return templates.get_template("view.html").render(vars(self))


def _embedded(image: Image.Image) -> str:
    ImageOps.pad(image, (_SIZE, _SIZE), color="white").save(file := io.BytesIO(), "JPEG")
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"


def _table(table: pd.DataFrame) -> str:
    return table.to_html(index=False, max_rows=40, na_rep="", float_format=_rounded)


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
