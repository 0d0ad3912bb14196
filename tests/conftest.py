import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from workbench import Study
from workbench.demo.build import demo_study

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"needs", "shared_data"} & set(item.fixturenames):
            item.add_marker(pytest.mark.outside)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def needs():
    """Skips a test whose outside program is absent. In CI, where all are installed, it fails instead."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("WORKBENCH_TEST_ALL") else pytest.skip)(f"{what} is not installed")
        return found

    return check


@pytest.fixture(scope="session")
def demo_file(tmp_path_factory):
    return demo_study(tmp_path_factory.mktemp("demo") / "demo.db").path


@pytest.fixture
def demo(demo_file, tmp_path):
    """A copy of the demo: expert rules 1 to 3 are approved, and the first round's are waiting."""
    return Study(shutil.copy(demo_file, tmp_path), reviewer="first")
