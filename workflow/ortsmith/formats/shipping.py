"""What the formats put in a shipped folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ortsmith.folders import LIBRARY, RuntimeFolder
from ortsmith.formats import arrays
from ortsmith.formats.choice import ELF_TARGETS, array_name
from ortsmith.formats.finders import finder_files
from ortsmith.job import Job
from ortsmith.outcomes import Runtime
from ortsmith.publishing.ledger import Draft


@dataclass(frozen=True)
class Contents:
    """Each field is by destination."""

    copies: dict[Path, Path]
    texts: dict[Path, str]
    links: dict[Path, str]
    embedded: dict[Path, Path]
    """The shipped model of each C source."""

    @classmethod
    def of(cls, job: Job, source: RuntimeFolder, runtime: Runtime) -> Self:
        formats, shipped = job.formats, job.layout.shipped(job.subject)
        is_linked = formats.shared or formats.static
        left_out = [] if formats.shared else [source.library, source.symbols]
        left_out += [] if is_linked else [source.shipped / "include"]
        places = {path: shipped.folder / path.relative_to(source.shipped) for path in source.shipped.rglob("*")}
        places |= {path: job.layout.symbols(job.subject).with_name(path.name) for path in source.folder.glob("*.debug")}
        copies = {
            place: path
            for path, place in places.items()
            if path.is_file() and not any(map(path.is_relative_to, left_out))
        }
        slugs = {array_name(slug): slug for slug in job.plan.models if job.plan.config.build.embed_models}
        texts = finder_files(runtime, formats, slugs) if is_linked and job.subject in ELF_TARGETS else {}
        texts |= {f"include/{arrays.HEADER}": arrays.header(slugs)} if slugs else {}
        # The name that a linked program asks the loader for.
        has_link = formats.shared and runtime.soname not in ("", LIBRARY)
        return cls(
            copies,
            {shipped.folder / name: text for name, text in texts.items()},
            {shipped.library.with_name(runtime.soname): LIBRARY} if has_link else {},
            {shipped.model(slug).with_name(f"{name}.c"): shipped.model(slug) for name, slug in slugs.items()},
        )

    def write(self, draft: Draft) -> None:
        """The models must be in the draft."""
        for destination, path in self.copies.items():
            draft.copy(path, destination)
        for path, text in self.texts.items():
            draft.write_text(path, text)
        for link, name in self.links.items():
            draft.at(link).symlink_to(name)
        for source, model in self.embedded.items():
            arrays.write_array(source.stem, draft.at(model), draft.at(source))
