"""Packs every Android target's library as one `.aar`, like the official one, with a Maven repository and `jniLibs`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ortsmith.base import archives, files
from ortsmith.formats.aar.java import JNI_LIBRARY, JNI_SYMBOLS, Classes, link_jni
from ortsmith.formats.aar.maven import repository
from ortsmith.formats.aar.prefab import prefab_entries
from ortsmith.plan.results import Draft
from ortsmith.plan.shipment import Shipment
from ortsmith.runtime.request import BuildRequest
from ortsmith.tools.platforms.ndk import find_ndk
from ortsmith.tools.sources.tree import NOTICES

MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="ai.onnxruntime">
  <uses-sdk android:minSdkVersion="{api}" />
</manifest>
"""
# The official archive has it, so dependants include it whether or not they add that provider.
NNAPI_HEADER = "include/onnxruntime/core/providers/nnapi/nnapi_provider_factory.h"
# The JNI library finds these classes and their members by name.
PROGUARD = "-keep class ai.onnxruntime.** { *; }\n"


def make_aar(api: int, classes: Path, others: Mapping[str, bytes]) -> bytes:
    """`others` are by their path in the archive."""
    jar = {path.relative_to(classes).as_posix(): path.read_bytes() for path in classes.rglob("*.class")}
    entries = {
        "AndroidManifest.xml": MANIFEST.format(api=api).encode(),
        "classes.jar": archives.zipped(dict(sorted(jar.items()))),
        "proguard.txt": PROGUARD.encode(),
        "R.txt": b"",
    }
    return archives.zipped(dict(sorted({**entries, **others}.items())))


def pack_aar(shipments: Sequence[Shipment], aar: Path, draft: Draft) -> None:
    first, config = BuildRequest.of(shipments[0]), shipments[0].plan.config
    classes = Classes.compile(first)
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
    folder = shipments[0].shipped.folder
    headers = [*folder.glob("include/*.h"), first.sources.root / NNAPI_HEADER]
    paths = libraries | {f"headers/{path.name}": path for path in headers}
    paths |= {f"META-INF/{name}": folder / name for name in NOTICES}
    runtimes = {shipment.target.abi: shipment.shipped.library for shipment in shipments}
    entries = prefab_entries(config, find_ndk(config.android.ndk).version[0], headers, runtimes)
    entries |= {name: path.read_bytes() for name, path in paths.items()}
    content = make_aar(config.android.api, classes.compiled, entries)
    for name, data in {aar.name: content, **repository(config.onnxruntime, content)}.items():
        draft.at(aar.parent / name).write_bytes(data)
