import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ortsmith.base import files, locks
from ortsmith.base.cache import Cache
from ortsmith.base.keys import tree_digests
from ortsmith.runtime.store.runtimes import RuntimeStore
from ortsmith.runtime.store.upkeep import DAY, prune
from support.origins import plan_without_models

KEY = "0123abcd"


@pytest.fixture
def runtime(tmp_path):
    folder = tmp_path / "runtime"
    files.write_text(folder / "runtime.json", "{}")
    files.write_text(folder / "shipped/lib/library.so", "code" * 1000)
    files.write_text(folder / "runner", "program")
    (folder / "runner").chmod(0o755)
    (folder / "shipped/lib/library.so.1").symlink_to("library.so")
    return folder


@pytest.fixture
def machine(tmp_path):
    def store(name, **settings):
        return RuntimeStore.of(plan_without_models(Cache(root=tmp_path / name), cache=settings))

    return store


def assert_restores(store, runtime):
    destination = runtime.with_name("restored")
    files.write_text(destination / "stale", "")
    assert store.has(KEY)
    assert store.restore(KEY, destination)
    assert tree_digests(destination) == tree_digests(runtime)
    assert os.access(destination / "runner", os.X_OK)
    assert (destination / "shipped/lib/library.so.1").is_symlink()


def test_an_absent_key_restores_nothing(machine, tmp_path):
    assert not machine("a").has(KEY)
    assert not machine("a").restore(KEY, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("address", ["{folder}/shared", "file://{folder}/shared", "memory://{folder}"])
def test_a_teammate_gets_it_from_the_shared_cache(machine, runtime, tmp_path, address):
    shared = address.format(folder=tmp_path)
    machine("a", shared=shared).save(KEY, runtime)
    assert_restores(machine("b", shared=shared), runtime)
    assert_restores(machine("b"), runtime)


def test_a_plain_copy_works_as_a_shared_or_a_local_cache(machine, runtime, tmp_path):
    machine("a").save(KEY, runtime)
    shutil.copytree(tmp_path / "a/builds/runtimes", tmp_path / "b/builds/runtimes", copy_function=shutil.copyfile)
    assert_restores(machine("b"), runtime)
    assert_restores(machine("c", shared=str(tmp_path / "b/builds/runtimes")), runtime)


def test_pushing_is_optional_and_catches_up(machine, runtime, tmp_path):
    shared = tmp_path / "shared"
    machine("a", shared=str(shared), push=False).save(KEY, runtime)
    assert_restores(machine("a", shared=str(shared), push=False), runtime)
    assert not shared.exists()
    assert_restores(machine("a", shared=str(shared)), runtime)
    assert machine("b", shared=str(shared)).has(KEY)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b.replace(b"code", b"edoc", 1)])
def test_a_damaged_entry_is_absent_until_replaced(machine, runtime, tmp_path, damage):
    store = machine("a", shared=str(tmp_path / "shared"))
    store.save(KEY, runtime)
    for entry in tmp_path.rglob(f"{KEY}.tar"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert not store.has(KEY)
    assert not store.restore(KEY, tmp_path / "out")
    store.save(KEY, runtime)
    assert_restores(machine("b", shared=str(tmp_path / "shared")), runtime)


def test_an_entry_under_another_name_is_not_that_runtime(machine, runtime):
    store = machine("a")
    store.save("other", runtime)
    (store.local.folder / "other.tar").rename(store.local.folder / f"{KEY}.tar")
    assert not store.has(KEY)


@pytest.mark.parametrize("address", ["{runtime}/runner/below-a-file", "unknown://bucket"])
def test_an_unusable_shared_cache_only_warns(machine, runtime, caplog, address):
    store = machine("a", shared=address.format(runtime=runtime))
    assert not store.has(KEY)
    store.save(KEY, runtime)
    assert_restores(store, runtime)
    assert "Cannot read the shared cache" in caplog.text
    assert "Cannot write to the shared cache" in caplog.text


def test_readers_never_see_a_writers_partial_entry(machine, runtime, tmp_path, caplog):
    shared = str(tmp_path / "shared")
    machine("a", shared=shared).save(KEY, runtime)

    def work(number):
        machine("a", shared=shared).save(KEY, runtime)
        return machine(f"reader{number}", shared=shared).restore(KEY, tmp_path / f"out{number}")

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(8)))
    assert not caplog.text


def test_pruning_goes_by_last_use_and_spares_what_is_in_use(machine, runtime, tmp_path):
    cache, store = Cache(root=tmp_path / "a"), machine("a")
    for key in (KEY, "old"):
        store.save(key, runtime)
    for path in (cache.objects / "busy/a.o", cache.objects / "idle/a.o", cache.downloads / "archive"):
        files.write_text(path, "")
    for path in cache.root.rglob("*"):
        os.utime(path, (time.time() - 40 * DAY,) * 2)
    store.restore(KEY, tmp_path / "out")
    with locks.locked(cache.objects / "busy"):
        planned = list(prune(cache, 30, dry_run=True))
        assert list(prune(cache, 30)) == planned
    assert {item.path.name: item.in_use for item in planned} == {"busy": True, "idle": False, "old.tar": False}
    assert (store.has(KEY), store.has("old"), (cache.objects / "busy/a.o").exists()) == (True, False, True)
    assert {item.path.name for item in prune(cache, 0)} == {"busy", f"{KEY}.tar"}
    assert (cache.downloads / "archive").exists()


def test_a_damaged_shared_entry_is_replaced_by_whoever_has_a_sound_one(machine, runtime, tmp_path):
    store = machine("a", shared=str(tmp_path / "team"))
    store.save(KEY, runtime)
    (shared,) = (tmp_path / "team").glob("*.tar")
    sound = shared.read_bytes()
    shared.write_bytes(sound[:-1])
    assert store.restore(KEY, tmp_path / "restored")
    assert shared.read_bytes() == sound
