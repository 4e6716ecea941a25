"""Finding a model's external data by a search of its bytes: planning and fetching cannot import onnx."""

import mmap
import re
from pathlib import Path

# A tensor's `external_data` entry with the key `location`, as protobuf encodes it, up to the length of its value.
LOCATION_ENTRY = re.compile(rb"\x6a[\x80-\xff]?[\x00-\x7f]\x0a\x08location\x12([\x80-\xff]?)([\x00-\x7f])")


def external_files(model: Path) -> list[str]:
    """The files that a model's tensors are stored in, relative to its folder."""
    if not model.stat().st_size:
        return []
    names = set()
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for entry in LOCATION_ENTRY.finditer(data):
            length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(entry[1] + entry[2]))
            names.add(data[entry.end() : entry.end() + length].decode(errors="replace"))
    return sorted(names)
