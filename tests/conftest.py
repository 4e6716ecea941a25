"""Real builds, shared by all the tests of a session."""

import os
from pathlib import Path

import pytest

from support.caches import without_builds
from support.debian import unpack_packages
from support.precisions import write_models
from support.real import RealProject


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A module's tests stay in one process and in order, and so do all that share the default project.

    The workflow's tests share nothing, and one of their modules alone would take longer than half the fast suite.
    """
    sharing = {item.path for item in items if "default_project" in item.fixturenames}
    for item in (item for item in items if item.path.parent.name != "workflow"):
        item.add_marker(pytest.mark.xdist_group("default-project" if item.path in sharing else item.path.stem))


@pytest.fixture(scope="session")
def real_cache(tmp_path_factory):
    """Starts with nothing compiled, unless `ORTSMITH_TEST_CACHE` names a cache to keep between sessions."""
    if kept := os.environ.get("ORTSMITH_TEST_CACHE"):
        return Path(kept).resolve()
    own = tmp_path_factory.getbasetemp()
    return without_builds((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "real-cache")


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


@pytest.fixture(scope="session")
def qemu_x86(tmp_path_factory):
    return unpack_packages(["qemu-user-static"], tmp_path_factory.mktemp("qemu")) / "usr/bin/qemu-x86_64-static"
