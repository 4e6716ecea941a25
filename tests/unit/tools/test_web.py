"""What the wasm32 target refuses before it compiles."""

import pytest

from ortsmith.base import host
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.package import PROJECT
from ortsmith.config.schema import Config
from ortsmith.config.targets import TARGETS
from ortsmith.tools.environments import node as tools
from ortsmith.tools.environments.node import Node, ensure_web_script
from ortsmith.tools.platforms.registry import platform_of
from support.conversions import converted
from support.hosts import Host


def test_a_model_that_returns_maps_is_refused(tmp_path):
    with pytest.raises(OrtsmithError, match=r"`output_probability` is a sequence.*only tensors.*zipmap"):
        converted(tmp_path, PROJECT / "models/langid.onnx", targets=["linux-x86_64", "wasm32"])


def test_an_arm_host_is_refused(monkeypatch):
    monkeypatch.setattr(host, "machine", lambda: "aarch64")
    with pytest.raises(OrtsmithError, match="wasm32 builds only on x86-64 Linux"):
        platform_of(TARGETS["wasm32"], Config()).key()


@pytest.fixture
def machine(monkeypatch, tmp_path):
    machine = Host(monkeypatch, tmp_path, "linux", "x86_64")
    machine.tool("npm", "echo other bytes > package.tgz")
    machine.tool("conda/bin/node", "echo 26.0.0")
    monkeypatch.setattr(tools, "ensure_environment", lambda *_: tmp_path / "conda")
    return machine


@pytest.mark.parametrize(("on_path", "used"), [("26.1.0", "26.1.0"), ("24.9.0", "26.0.0")])
def test_an_old_node_gives_way_to_conda_forges(machine, tmp_path, on_path, used):
    machine.tool("node", f"echo {on_path}")
    assert Node.find(Cache(root=tmp_path)).version == used


def test_another_archive_than_the_pinned_one_is_refused(machine, tmp_path):
    node = Node(tmp_path / "node", "26.1.0")
    with pytest.raises(OrtsmithError, match=r"onnxruntime-web@1\.21\.0 has the digest"):
        ensure_web_script("1.21.0", node, Cache(root=tmp_path))
