"""Fits as a notebook and a prompt show them."""

import pytest
from browsing import chromium

import genrc

LABEL = "<img src=x>&$1$"
FORMULA = "rating ~ model * value + (1|participant) + (1|face)"


@pytest.fixture(scope="module")
def fits(simulate):
    table = simulate().replace({"other": LABEL})
    return {
        "mixed": genrc.mixed_model(FORMULA, table, reference={"model": "own"}),
        "one": genrc.partition_variance(table, bootstrap=40),
        "each": genrc.partition_variance_by(table, "model"),
    }


def test_fits_show_as_tables_with_labels_as_text(fits):
    with chromium() as browser:
        page = browser.new_page()
        page.set_content("".join(fit._repr_html_() for fit in fits.values()))
        assert (page.locator("table").count(), page.locator("img").count()) == (4, 0)
        mixed, one, each = page.locator("body > div").all_inner_texts()
    estimate = fits["mixed"].fixed.estimate[f"model{LABEL}"]
    assert f"model [{LABEL}]\t{estimate:.2f}" in mixed
    low, high = fits["one"].intervals["stimulus"]
    assert f"{fits['one'].shares['stimulus']:.1%}\t{low:.1%} – {high:.1%}" in one
    assert f"{LABEL}: 80 ratings of 4 stimuli" in each


def test_a_prompt_shows_the_same_figures(fits):
    assert f"{fits['mixed'].r2_marginal:.3f} / " in repr(fits["mixed"])
    assert f"{fits['one'].beholder['b1']:.1%}" in repr(fits["one"])
    assert repr(fits["each"]).count("is shared taste") == 2
