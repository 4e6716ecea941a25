"""The providers that reach a phone's accelerators."""

from ortsmith.base import files, seals
from ortsmith.base.cache import Cache
from ortsmith.config.build import BuildSettings
from ortsmith.tools.providers.provider import Provider


class Nnapi(Provider):
    name = "nnapi"
    systems = ("android",)
    tried_by_auto = "always"


class Qnn(Provider):
    name = "qnn"
    systems = ("android",)
    tried_by_auto = "if built"

    @property
    def flags(self) -> list[str]:
        return ["--use_qnn", "static_lib"]

    def path_flags(self, settings: BuildSettings) -> list[str]:
        return ["--qnn_home", str(settings.qnn_sdk.resolve())] if settings.qnn_sdk else []

    def key(self, settings: BuildSettings) -> str:
        sdk = settings.qnn_sdk
        assert sdk, "the settings ask for it"
        headers = files.existing_file(sdk / "include/QNN/QnnCommon.h", "build.qnn_sdk").parent
        return seals.installation_key(sdk, [headers, sdk / "sdk.yaml"], Cache.of_user().memos)

    def options(self, threads: int) -> dict[str, str]:
        return {"backend_path": "libQnnHtp.so"}
