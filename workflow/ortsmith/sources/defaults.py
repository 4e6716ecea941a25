"""What newer releases' `build.py` turns on unless told otherwise."""

from pathlib import Path

# Each would have CMake download an archive of its own, past our mirror and pins.
OPT_OUTS = ("--no_kleidiai", "--no_telemetry")
PARSERS = ("tools/ci_build/build.py", "tools/ci_build/build_args.py")


def opt_outs(root: Path) -> list[str]:
    """The switches that this tree knows."""
    text = b"".join((root / name).read_bytes() for name in PARSERS if (root / name).is_file())
    return [switch for switch in OPT_OUTS if f'"{switch}"'.encode() in text]
