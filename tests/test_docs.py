"""Run the commands and examples of the README and of every page under docs/.

Each page runs from top to bottom in a folder of its own that holds a copy of examples/.

- A ``python`` block is run.
- Of an ``sh`` or ``console`` block, the commands that start with ``partita`` are run. Others, such
  as those that install or benchmark, are passed over.
- In a ``console`` block, what follows ``$ command`` must be in its real output; ``...`` is a gap.
- ``<!-- not run -->`` on the line before a block passes over it.
- ``<!-- file: NAME -->`` on the line before a block writes it to that file.
"""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from partita.cli.commands import partita

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?:^<!-- ([^\n]*?) -->\n+)?^```(\w*)\n(.*?)^```$", re.M | re.S)


def commands(language, text):
    """Each command with the output shown for it."""
    text = text.replace("\\\n", " ")
    if language == "console":
        return [part.partition("\n")[::2] for part in re.split(r"^\$ ", text, flags=re.M)[1:]]
    return [(line, "") for line in text.splitlines()]


def assert_shown(shown, real):
    words = iter(real.split())
    for word in shown.split():
        assert word == "..." or word in words, f"{word!r} is not next in the real output:\n{real}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore::partita.PartitaWarning")
def test_page_runs(page, cli, capsys):
    shutil.copytree(ROOT / "examples", "examples")
    namespace = {}
    for mark, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if mark.startswith("file: "):
            Path(mark.removeprefix("file: ")).write_text(text, encoding="utf-8")
        elif mark == "not run":
            continue
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
            capsys.readouterr()
        elif language in ("sh", "bash", "console"):
            for command, shown in commands(language, text):
                if command.startswith("partita "):
                    outcome = cli(*shlex.split(command, comments=True)[1:])
                    assert outcome.status == 2 * shown.startswith("error:"), (command, outcome.err)
                    assert_shown(shown, outcome.err + outcome.out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_has_every_command_and_option():
    page = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
    for name, command in partita.commands.items():
        assert f"partita {name}" in page
        for option in (o for parameter in command.params for o in parameter.opts if o[0] == "-"):
            assert re.search(rf"[`\[ ]{option}\b", page), option


def test_the_example_script_runs(capsys):
    runpy.run_path(str(ROOT / "examples" / "segments.py"))
    assert "The newcomer belongs to cluster" in capsys.readouterr().out
    assert Path("penguins.html").exists()


def test_output_that_is_not_real_is_caught():
    assert_shown("3 clusters ... done", "3 clusters\nand more\ndone")
    with pytest.raises(AssertionError):
        assert_shown("4 clusters", "3 clusters")
