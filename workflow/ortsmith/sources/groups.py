"""Dependencies that only some configs need, and so are fetched only for those."""

from ortsmith.config.schema import Config
from ortsmith.record import Record


class Group(Record):
    """Its Debian archives are those of `debian.toml` that name it."""

    upstream: tuple[str, ...]
    """Names in `cmake/deps.txt`."""
    not_in_debian: tuple[str, ...] = ()
    """CMake targets that are left empty there."""
    debian_defines: dict[str, str] = {}


GROUPS = {
    "xnnpack": Group(
        upstream=("googlexnnpack", "pthreadpool", "fxdiv", "kleidiai"),
        not_in_debian=("kleidiai",),
        debian_defines={"XNNPACK_ENABLE_KLEIDIAI": "OFF"},
    ),
}


def groups_of(config: Config) -> list[str]:
    needed = {"xnnpack": "xnnpack" in config.build.providers}
    return [name for name in GROUPS if needed[name]]
