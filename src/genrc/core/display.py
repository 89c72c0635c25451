"""How a value appears in a notebook."""

from pkgutil import resolve_name


class Displayed:
    """A value that notebooks show as pictures and tables."""

    def _repr_html_(self) -> str:
        # Drawing faces needs the layers above this one, so the view is found only when asked for.
        return as_output(resolve_name("genrc.notebook.views:view")(self).html())


def as_output(html: str) -> str:
    """The HTML, marked so that Jupyter does not take a label's dollar signs for mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
