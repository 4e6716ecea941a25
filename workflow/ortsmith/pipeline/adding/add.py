"""Adding one model. The config is not written here, so a refusal leaves it as it was."""

from dataclasses import dataclass
from pathlib import Path

from ortsmith.base.addresses import redacted
from ortsmith.base.cache import Cache
from ortsmith.base.errors import OrtsmithError
from ortsmith.base.files import existing
from ortsmith.config.document import UNUSABLE
from ortsmith.config.schema import Config
from ortsmith.models.origin.discover import slug_of
from ortsmith.pipeline.adding.editing import with_model
from ortsmith.pipeline.adding.origins import find_origin, local_path, seen_from
from ortsmith.pipeline.planning import RESULTS
from ortsmith.tools.environments import converter


@dataclass(frozen=True)
class Wanted:
    model: str
    """A path, a URL or a Hugging Face name."""
    name: str | None = None
    path: str | None = None
    samples: str | None = None


class Adder:
    def __init__(self, project: Path, path: Path, content: bytes, config: Config) -> None:
        """May start the program again, in the converter's Python."""
        self.project, self.path, self.content, self.config = project, path, content, config
        self.taken = {slug_of(name).casefold(): name for name in config.models}
        self.cache = Cache.of_user()
        converter.activate(self.cache, config.onnxruntime)

    def add(self, wanted: Wanted) -> list[str]:
        """Changes `content`, and returns what to tell the user."""
        from ortsmith.pipeline.adding.cost import describe_cost  # needs the converter environment

        samples = wanted.samples and seen_from(self.project, existing(local_path(wanted.samples), "--samples"))
        origin = find_origin(wanted.model, wanted.path, self.project, self.cache)
        name = origin.name if wanted.name is None else wanted.name
        if not name.strip() or UNUSABLE.search(name):
            raise OrtsmithError("--name: expected some text, in UTF-8.")
        if other := self.taken.get(slug_of(name).casefold()):
            raise OrtsmithError(f"{self.path} already has a model `{other}`. Use `ortsmith add` with another --name.")
        if origin.file.suffix.lower() == ".ort":
            raise OrtsmithError(f"{origin.file} is already converted. Add the `.onnx` file that it was made from.")
        try:
            cost = describe_cost(origin.file, self.config, self.project / RESULTS)
        except OrtsmithError as error:  # a download's place in the cache means nothing to the user
            raise OrtsmithError(str(error).replace(str(origin.file), redacted(wanted.model))) from error
        settings = origin.settings | ({"samples": samples} if samples else {})
        self.content = with_model(self.content, str(self.path), name, settings)
        self.taken[slug_of(name).casefold()] = name
        if redacted(url := settings.get("url", "")) != url:
            cost.append(f"Its address has a login or a query. If that is a secret, do not commit {self.path}.")
        return [f"Added `{name}` to {self.path}.", *cost]
