"""Prints each dependency pinned to the lowest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = (*extra for extra in project["optional-dependencies"].values())
for requirement in (*project["dependencies"], *extras):
    if ">=" in requirement:
        print(requirement.replace(">=", "=="))
