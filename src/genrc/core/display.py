"""How a value appears in a notebook."""

from pkgutil import resolve_name


class Displayed:
    """A value that notebooks show as pictures and tables."""

    def _repr_html_(self) -> str:
        # Drawing faces needs the layers above this one, so the view is found only when asked for.
        return resolve_name("genrc.notebook.views:view")(self).html()
