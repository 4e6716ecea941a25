"""Every provider besides the CPU's, by its name in `build.providers`."""

from ortsmith.config.schema import Config
from ortsmith.config.targets import Target
from ortsmith.tools.providers.android import Nnapi, Qnn
from ortsmith.tools.providers.provider import Provider
from ortsmith.tools.providers.xnnpack import Xnnpack

# `auto` tries them in this order.
PROVIDERS: dict[str, Provider] = {each.name: each for each in (Xnnpack(), Qnn(), Nnapi())}


def providers_for(target: Target, config: Config) -> list[Provider]:
    return [PROVIDERS[name] for name in config.build.accelerators if target.system in PROVIDERS[name].systems]
