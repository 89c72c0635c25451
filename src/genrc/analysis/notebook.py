"""Results as a notebook shows them."""


def as_output(html: str) -> str:
    """The HTML, marked so that Jupyter does not take a label's dollar signs for mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
