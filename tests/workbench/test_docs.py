"""The manual's examples run, and it leaves no command out."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from rules import parse
from tests.studies import workbench
from workbench import Study
from workbench.cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = {
    page.name: page.read_text(encoding="utf-8") for page in [*sorted((ROOT / "docs").glob("*.md")), ROOT / "README.md"]
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for bash")
@pytest.mark.outside
def test_examples_run(page, tmp_path, request):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if "DATA" in PAGES[page]:
        environment["DATA"] = str(request.getfixturevalue("shared_data"))
    for language, program in (("sh", ["bash", "-euc"]), ("python", [sys.executable, "-c"])):
        ran = subprocess.run(
            [*program, "\n".join(blocks(page, language))], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr


def test_example_rules_are_canonical():
    for line in blocks("rule-language.md", "rule")[0].splitlines():
        assert str(parse(line)) == line


def test_every_command_is_in_the_manual_and_has_an_example():
    for name, command in typer.main.get_command(app).commands.items():
        assert f"`{name}`" in PAGES["commands.md"]
        assert f"Example: workbench {name}" in command.help


def test_the_methods_that_the_manual_lists_exist():
    table = PAGES["first-study.md"].partition("| To | Call |")[2].partition("\n\n")[0]
    assert set() < set(re.findall(r"`(\w+)`", table)) <= set(dir(Study))


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^)]+)\)", text)):
            file = (ROOT if page == "README.md" else ROOT / "docs") / (target or page)
            assert file.exists(), (page, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in file.read_text(encoding="utf-8").lower().replace(
                "-", " "
            ), (page, anchor)


def test_the_published_schema_is_current():
    assert json.loads(workbench("schema").stdout) == json.loads(
        (ROOT / "docs/ruleset.schema.json").read_text(encoding="utf-8")
    )


def test_ci_runs_the_readmes_test_command():
    assert next(block for block in blocks("README.md", "console") if "pytest" in block) in (ROOT / ".ci/run").read_text(
        encoding="utf-8"
    )
