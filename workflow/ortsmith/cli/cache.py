"""Show the cache's size, or prune what was compiled."""

import argparse
import re

from rich.filesize import decimal

from ortsmith.base.cache import Cache
from ortsmith.runtime.store.upkeep import Usage, prune


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("size", help="show what the cache holds (the default)")
    pruning = actions.add_parser("prune", help="remove builds; downloads and toolchains stay")
    which = pruning.add_mutually_exclusive_group()
    which.add_argument("--older-than", type=_days, default=30, metavar="DAYS", help="unused this long (default: 30)")
    which.add_argument("--all", action="store_true", help="every build that no run is using")
    pruning.add_argument("-n", "--dry-run", action="store_true", help="only list them")


def run(args: argparse.Namespace) -> int:
    cache = Cache.of_user()
    if args.action == "prune":
        _prune(cache, 0 if args.all else args.older_than, args.dry_run)
    else:
        _show(cache)
    return 0


def _days(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d+)?d?", text):
        raise argparse.ArgumentTypeError(f"expected a number of days, such as 30, not `{text}`")
    return float(text.removesuffix("d"))


def _show(cache: Cache) -> None:
    folders = [cache.envs, cache.downloads, *sorted(cache.builds.glob("*/"))]
    seen: set[int] = set()
    sizes = {f"{folder.relative_to(cache.root)}/": Usage.of(folder, seen).size for folder in folders}
    print(cache.root)
    for name, size in (sizes | {"total": sum(sizes.values())}).items():
        print(f"  {name:<20}{decimal(size):>12}")


def _prune(cache: Cache, days: float, dry_run: bool) -> None:
    freed = 0
    for item in prune(cache, days, dry_run):
        verb = "In use, kept" if item.in_use else "Would remove" if dry_run else "Removed"
        print(f"{verb} {item.path.relative_to(cache.root)} ({decimal(item.size)})")
        freed += 0 if item.in_use else item.size
    print(f"{'Would free' if dry_run else 'Freed'} {decimal(freed)}.")
