"""Packs every Android target's library as one `.aar`, laid out as the official one is, and as a `jniLibs` folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ortsmith.base import archives, files
from ortsmith.formats.aar.java import JNI_LIBRARY, JNI_SYMBOLS, Classes, link_jni
from ortsmith.plan.results import Draft
from ortsmith.plan.shipment import Shipment
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.sources.tree import NOTICES

MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="ai.onnxruntime">
  <uses-sdk android:minSdkVersion="{api}" />
</manifest>
"""
# The JNI library finds these classes and their members by name.
PROGUARD = "-keep class ai.onnxruntime.** { *; }\n"


def make_aar(api: int, classes: Path, others: Mapping[str, Path]) -> bytes:
    """`others` are files by their path in the archive."""
    jar = {path.relative_to(classes).as_posix(): path.read_bytes() for path in classes.rglob("*.class")}
    entries = {
        "AndroidManifest.xml": MANIFEST.format(api=api).encode(),
        "classes.jar": archives.zipped(dict(sorted(jar.items()))),
        "proguard.txt": PROGUARD.encode(),
        "R.txt": b"",
    }
    entries |= {name: path.read_bytes() for name, path in others.items()}
    return archives.zipped(dict(sorted(entries.items())))


def pack_aar(shipments: Sequence[Shipment], aar: Path, draft: Draft) -> None:
    classes = Classes.compile(BuildRequest.of(shipments[0]))
    libraries: dict[str, Path] = {}
    for shipment in shipments:
        request, results, shipped = BuildRequest.of(shipment), shipment.results, shipment.shipped
        folder = draft.at(aar).with_name("jniLibs") / shipment.target.abi
        for path in (shipped.library, *shipped.companions, *results.shipped_custom_libraries(shipment.name)):
            files.copy(path, folder / path.name)
        symbols = draft.at(results.symbols(shipment.name).with_name(JNI_SYMBOLS))
        link_jni(request, classes, shipped.library, folder / JNI_LIBRARY, symbols)
        request.toolchain.check(together := sorted(folder.iterdir()))
        libraries |= {f"jni/{folder.name}/{path.name}": path for path in together}
    first = shipments[0].shipped.folder
    entries = libraries | {f"headers/{path.name}": path for path in first.glob("include/*.h")}
    entries |= {f"META-INF/{name}": first / name for name in NOTICES}
    draft.at(aar).write_bytes(make_aar(shipments[0].plan.config.android.api, classes.compiled, entries))
