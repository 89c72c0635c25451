"""The look that the report's figures share, and their files."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

#: Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
INK, GREY = "#22282f", "#9aa1a9"
_STYLE: Any = {
    "axes.edgecolor": GREY,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "genrc",
    "text.parse_math": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


@contextmanager
def house_style() -> Iterator[None]:
    """A block in which to draw figures and make their files."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # Labels in scripts that the bundled font lacks still show in the SVG, which keeps its text.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def short(label: str) -> str:
    """A label on at most two short lines."""
    return textwrap.fill(label, 24, max_lines=2, placeholder="…")


def figure_files(figure: Figure) -> dict[str, bytes]:
    """A figure as "svg" and as a 300-dpi "png"."""
    svg, png = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    figure.set_layout_engine("none")  # laid out already, which is half the work
    figure.savefig(png, format="png", dpi=300, pil_kwargs={"compress_level": 3})
    return {"svg": svg.getvalue(), "png": png.getvalue()}
