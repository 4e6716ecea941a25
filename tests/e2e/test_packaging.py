"""What users take away: the wheel, and the example for GitHub Actions."""

import sys
import zipfile

from uv import find_uv_bin

from ortsmith.base import processes
from ortsmith.base.cache import Cache
from ortsmith.base.keys import tree_digests
from ortsmith.base.package import PACKAGE, PROJECT
from ortsmith.tools.environments import packages


def test_the_wheel_holds_the_whole_workflow(tmp_path):
    command = [find_uv_bin(), "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, PROJECT]
    processes.run(command, "Cannot build the wheel")
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = set(archive.namelist())
    folders = ("workflow/rules", "envs", "profiles", "config", "models")
    wanted = {f"ortsmith/project/{folder}/{name}" for folder in folders for name in tree_digests(PROJECT / folder)}
    wanted |= {"ortsmith/project/Snakefile", *(f"ortsmith/{name}" for name in tree_digests(PACKAGE))}
    assert not wanted - held
    assert any(name.endswith("licenses/LICENSE") for name in held)


def test_actionlint_accepts_the_github_example(tmp_path):
    (tmp_path / "linters.yaml").write_text("dependencies: [actionlint 1.7.*]")
    downloads = Cache.of_user().downloads / "conda"
    packages.install(tmp_path / "linters.yaml", tmp_path / "no.lock", tmp_path / "prefix", downloads)
    example = PROJECT / "examples/github-actions.yml"
    assert processes.run([tmp_path / "prefix/bin/actionlint", example], "actionlint refuses the example") == ""
