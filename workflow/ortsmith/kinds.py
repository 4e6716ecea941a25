"""Which settings go with which `build.kind`."""

from ortsmith.config.load import LoadedConfig
from ortsmith.errors import OrtsmithError


def check_kind(loaded: LoadedConfig) -> None:
    config, where = loaded.config, loaded.where("build", "kind")
    if config.build.kind == "minimal" and config.convert.style == "Runtime":
        raise OrtsmithError(
            f"{where}: a `minimal` build cannot optimize at load, as `convert.style: Runtime` and `build.providers` "
            "need. Set it to `extended` or `auto`."
        )
    if config.build.kind == "full":
        for name in ("exceptions", "contrib_ops"):
            if getattr(config.build, name) is False:
                raise OrtsmithError(f"{where}: a `full` build cannot do without `build.{name}`. Remove that setting.")
