"""Real builds, shared by all the tests of a session."""

import os
from pathlib import Path

import pytest

from support.caches import without_builds
from support.precisions import write_models
from support.real import RealProject


@pytest.fixture(scope="session")
def real_cache(tmp_path_factory):
    """Starts with nothing compiled, unless `ORTSMITH_TEST_CACHE` names a cache to keep between sessions."""
    kept = os.environ.get("ORTSMITH_TEST_CACHE")
    return Path(kept).resolve() if kept else without_builds(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def default_project(real_cache, tmp_path_factory):
    project = RealProject.create(tmp_path_factory.mktemp("default"), real_cache)
    project.run()
    return project


@pytest.fixture(scope="session")
def both_targets(default_project, tmp_path_factory):
    """The default models, and one of each precision."""
    folder = tmp_path_factory.mktemp("both")
    models = default_project.settings["models"] | write_models(folder)
    targets = ["linux-x86_64", "linux-aarch64"]
    project = RealProject.create(folder, default_project.cache, models=models, targets=targets)
    project.run()
    return project
