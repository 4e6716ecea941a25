"""Check this machine, the cache and the config, and say how to fix what is wrong."""

import argparse
import platform
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path

from rich.filesize import decimal

from ortsmith.base import host, locks, processes, seals
from ortsmith.base.addresses import redacted
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.config.load import DEFAULT_CONFIG, load_config
from ortsmith.config.targets import host_target
from ortsmith.models.origin import fetch
from ortsmith.pipeline.planning import make_plan
from ortsmith.pipeline.refusals import check_c_library
from ortsmith.plan.plan import Plan
from ortsmith.runtime.store.backends import backend_at
from ortsmith.tools.environments.conda import environment_prefix
from ortsmith.tools.platforms.android import Android
from ortsmith.tools.platforms.registry import platform_of
from ortsmith.tools.sources import debian, prepare

NEEDED_MEMORY = 2 * 10**9
MOVE_CACHE = "Set ORTSMITH_CACHE to another folder."
# A first run installs the toolchain and unpacks the source. Later ones add objects.
NEEDED_DISK = {"first": 4 * 10**9, "later": 10**9}


class Caution(OrtsmithError):
    """Something that does not stop a run."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--configfile", type=Path, help=f"default: {DEFAULT_CONFIG}")


def run(args: argparse.Namespace) -> int:
    cache = Cache.of_user()
    checks: dict[str, Callable[[], str]] = {
        "host": _host,
        "memory": _memory,
        "snakemake": _snakemake,
        "cache": partial(_cache, cache),
        "disk": partial(_disk, cache),
    }
    passed = [_report(name, check) for name, check in checks.items()]
    plans: list[Plan] = []
    passed.append(_report("config", partial(_config, args.configfile, plans)))
    for plan in plans:
        project = {"models": _models, "source": _source, "compiler": _compiler, "shared cache": _shared_cache}
        passed += [_report(name, partial(check, plan)) for name, check in project.items()]
    return 0 if all(passed) else 1


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        verdict, text = "ok", check()
    except Caution as caution:
        verdict, text = "note", str(caution)
    except (OrtsmithError, OSError) as error:
        verdict, text = "FAIL", str(error)
    print(f"{verdict:<6}{name:<14}{textwrap.indent(redacted(text), ' ' * 20).lstrip()}")
    return verdict != "FAIL"


def _host() -> str:
    target = host_target()
    if target.system != "linux":
        raise Caution(f"ortsmith is untested on {target.name}.")
    check_c_library()
    return f"{target.name}, glibc {platform.libc_ver()[1]}, Python {platform.python_version()}"


def _memory() -> str:
    import psutil

    free = psutil.virtual_memory().available
    if free < NEEDED_MEMORY:
        raise OrtsmithError(f"{decimal(free)} is free, but one compiler can take {decimal(NEEDED_MEMORY)}. Free some.")
    return f"{decimal(free)} free, {host.usable_cores()} cores"


def _snakemake() -> str:
    command = [sys.executable, "-P", "-m", "snakemake", "--version"]
    version = processes.run(command, "Snakemake does not start. Install ortsmith again, in a new environment").strip()
    if host.system() != "windows" and not shutil.which("bash"):
        raise OrtsmithError("Snakemake runs its jobs with bash, which is not on PATH. Install it.")
    return version


def _cache(cache: Cache) -> str:
    try:
        cache.root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache.root) as folder, locks.locked(Path(folder, "program")):
            program = Path(folder, "program")
            program.write_text("#!/bin/sh\n", encoding="utf-8")
            program.chmod(0o755)
            if host.system() != "windows":
                processes.run([program], f"Programs cannot run from {cache.root}. {MOVE_CACHE} The test failed")
    except (OSError, NotImplementedError) as error:
        raise OrtsmithError(f"Cannot write and lock files in {cache.root}: {error}. {MOVE_CACHE}") from error
    return f"{cache.root} can hold files, locks and programs"


def _disk(cache: Cache) -> str:
    free = shutil.disk_usage(next(folder for folder in (cache.root, *cache.root.parents) if folder.exists())).free
    needed = NEEDED_DISK["later" if seals.is_sealed(environment_prefix("toolchain", cache)) else "first"]
    if free < needed:
        raise OrtsmithError(
            f"{decimal(free)} is free, but a build needs about {decimal(needed)}. "
            "Run `ortsmith cache prune --all`, or set ORTSMITH_CACHE to a folder on another disk."
        )
    return f"{decimal(free)} free"


def _config(path: Path | None, plans: list[Plan]) -> str:
    if not path and not DEFAULT_CONFIG.exists():
        raise Caution(f"There is no {DEFAULT_CONFIG} here. `ortsmith init` writes one.")
    plan = make_plan(load_config([path or DEFAULT_CONFIG]))
    plans.append(plan)
    return f"ONNX Runtime {plan.config.onnxruntime} for {', '.join(plan.targets)}"


def _models(plan: Plan) -> str:
    missing = [model.name for model in plan.models.values() if not fetch.is_fetched(model, plan)]
    for model in plan.models.values():
        if not model.settings.is_remote:
            fetch.model_file(model, plan)  # checks its digest
    if missing:
        raise Caution(f"The next run needs the network to download {', '.join(missing)}.")
    return f"{len(plan.models)} present"


def _source(plan: Plan) -> str:
    if prepare.is_fetched(plan):
        return f"fetched (origin: {plan.source.origin})"
    if plan.source.origin == "debian" or plan.source.debian_dependencies:
        debian.apt_mirror()
    raise Caution(f"Not fetched yet (origin: {plan.source.origin}). `ortsmith run fetch` does it ahead of a build.")


def _compiler(plan: Plan) -> str:
    platforms = [platform_of(planned.target, plan.config) for planned in plan.targets.values()]
    if host.system() != "linux":
        return "; ".join(dict.fromkeys(each.toolchain(plan.cache).version() for each in platforms))
    ndks = {each.ndk for each in platforms if isinstance(each, Android)}
    for ndk in ndks:
        processes.run([ndk.llvm / "bin/clang", "--version"], "The NDK's clang does not start. Install the NDK again")
    others = [] if all(isinstance(each, Android) for each in platforms) else [_own_compiler(plan)]
    return "; ".join([*others, *(f"NDK {ndk.revision} in {ndk.folder}" for ndk in ndks)])


def _own_compiler(plan: Plan) -> str:
    own = plan.config.build.toolchain
    prefix = own or environment_prefix("toolchain", plan.cache)
    if not own and not seals.is_sealed(prefix):
        raise Caution("The first build installs it from conda-forge.")
    remedy = "Check `build.toolchain`" if own else f"Delete {prefix}, and the next run installs it again"
    versions = [
        processes.run([prefix / "bin" / tool, "--version"], f"{tool} does not start. {remedy}")
        for tool in ("clang", "ld.lld")
    ]
    return versions[0].partition("\n")[0].partition(" (")[0]


def _shared_cache(plan: Plan) -> str:
    settings = plan.config.cache
    if not settings.shared:
        return "none set"
    try:
        backend_at(settings.shared).check(writable=settings.push)
    except Exception as error:  # Each fsspec backend has errors of its own.
        raise Caution(
            f"Runs go on even if it cannot be used: {error}. Check `cache.shared` and `cache.push`."
        ) from error
    return "reachable"
