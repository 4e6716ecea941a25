import os

import pytest

from ortsmith.base import files, seals
from ortsmith.base.addresses import redacted
from ortsmith.tools.platforms.toolchain import llvm_key
from support.caches import flip_a_bit

DAMAGE = {
    "flipped": flip_a_bit,
    "cut": lambda path: path.write_bytes(b""),
    "gone": lambda path: path.unlink(),
    "not a program": lambda path: path.chmod(0o644),
    "seal cut": lambda path: (path.parents[1] / seals.SEAL).write_bytes(b""),
}


@pytest.fixture
def ensure(tmp_path):
    """Returns how often the folder has been filled."""
    fills = []

    def fill(folder):
        fills.append(folder)
        files.write_text(folder / "bin/tool", "program")
        files.write_text(folder / "module.pyc", "bytecode")
        (folder / "bin/tool").chmod(0o755)

    return lambda: seals.ensure_folder(tmp_path / "env", fill) and len(fills)


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_folder_is_filled_again(tmp_path, ensure, damage, monkeypatch):
    monkeypatch.setattr(seals, "SETTLING_NS", 0)
    assert (ensure(), ensure()) == (1, 1)
    damage(tmp_path / "env/bin/tool")
    assert (ensure(), ensure()) == (2, 2)
    assert (tmp_path / "env/bin/tool").read_text() == "program"


def test_new_times_new_files_and_new_bytecode_are_no_damage(tmp_path, ensure):
    ensure()
    os.utime(tmp_path / "env/bin/tool", (1e9, 1e9))
    (tmp_path / "env/added").touch()
    (tmp_path / "env/module.pyc").write_text("cut")
    flip_a_bit(tmp_path / "env" / seals.MEMO)
    assert (ensure(), ensure()) == (1, 1)
    assert not (tmp_path / "env/module.pyc").exists()


def test_a_damaged_file_is_made_again(tmp_path):
    flip_a_bit(seals.ensure_file(tmp_path / "a.o", lambda path: path.write_text("first")))
    for text in ("second", "third"):
        seals.ensure_file(tmp_path / "a.o", lambda path, text=text: path.write_text(text))
    assert (tmp_path / "a.o").read_text() == "second"


@pytest.mark.parametrize("name", ["bin/lld", "lib/libLLVM.so.19.1", "lib/clang/19/include/arm_neon.h"])
def test_a_toolchains_key_follows_all_its_parts_and_not_its_place(tmp_path, monkeypatch, name):
    monkeypatch.setenv("ORTSMITH_CACHE", str(tmp_path / "cache"))
    for each in ("bin/clang", "bin/lld", name):
        files.write_text(tmp_path / "llvm" / each, "one")
    (tmp_path / "llvm/bin/ld.lld").symlink_to("lld")
    key = llvm_key.__wrapped__(tmp_path / "llvm")
    moved = (tmp_path / "llvm").rename(tmp_path / "moved")
    assert llvm_key.__wrapped__(moved) == key
    flip_a_bit(moved / name)
    assert llvm_key.__wrapped__(moved) != key


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("see https://me:p@ss@host/a.onnx?token=1#x now", "see https://host/a.onnx now"),
        ("cache::s3://key:se/cret@bucket/a", "cache::s3://bucket/a"),
        ("https://host:8080/package@1.0/a.onnx", "https://host:8080/package@1.0/a.onnx"),
    ],
)
def test_addresses_lose_logins_and_queries(address, shown):
    assert redacted(address) == shown
