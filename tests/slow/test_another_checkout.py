"""A second cold build, from other paths."""

import os
import shutil
import signal
import time

from ortsmith.base.keys import tree_digests
from ortsmith.base.package import PROJECT
from support.real import RealProject, compiled


def test_another_checkout_gives_the_same_bytes_though_killed_midway(default_project, tmp_path):
    checkout = tmp_path / "another checkout"
    for name in ("workflow", "envs", "profiles"):
        shutil.copytree(PROJECT / name, checkout / name)
    shutil.copy(PROJECT / "Snakefile", checkout)
    cache = tmp_path / "another cache"  # empty, so that the source and the toolchain, too, lie elsewhere
    project = RealProject.create(tmp_path / "another project", cache)

    process = project.start("verify", checkout=checkout)
    while len(list(cache.glob("builds/objects/*/objects/*.o"))) < 70:
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.5)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()

    assert compiled(project.run("verify", checkout=checkout)) > 0
    assert project.library().read_bytes() == default_project.library().read_bytes()
    assert tree_digests(project.library().parents[1]) == tree_digests(default_project.library().parents[1])
