import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

import genrc
from genrc.cli.main import app
from genrc.core.settings.study import Settings
from genrc.core.settings.writing import reference

ROOT = Path(__file__).parents[1]
COMMANDS = typer.main.get_command(app).commands


def test_the_reference_has_every_setting_and_command():
    pages = runpy.run_path(ROOT / "docs" / "generate.py")["pages"]()
    saved = {name: (ROOT / "docs" / name).read_text(encoding="utf-8") for name in pages}
    assert saved["settings.md"] == pages["settings.md"], "run: python docs/generate.py"
    assert saved["api.md"] == pages["api.md"], "run: python docs/generate.py"
    assert not [name for name in genrc.__all__ if f"### `genrc.{name}" not in pages["api.md"]]
    # Typer's layout differs between its releases, so only names are compared.
    names = re.compile(r"`genrc \w+`|--[a-z][\w-]+")
    assert set(names.findall(saved["commands.md"])) == set(names.findall(pages["commands.md"]))


def test_every_setting_has_help():
    assert not re.findall(r"^\| `.*\|  \|$", reference(Settings), flags=re.MULTILINE)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_s_help_has_an_example_that_it_accepts(name):
    examples = re.findall(rf"`genrc {name}\b([^`]*)`", COMMANDS[name].help)
    assert examples
    for example in examples:
        COMMANDS[name].make_context(name, shlex.split(example.partition(" > ")[0]))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
        for file, anchor in links:
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme]
