"""Writing the `.aar` file, laid out as the official `onnxruntime-android` is."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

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
        "classes.jar": _zip(jar),
        "proguard.txt": PROGUARD.encode(),
        "R.txt": b"",
    }
    return _zip(entries | {name: path.read_bytes() for name, path in others.items()})


def _zip(entries: Mapping[str, bytes]) -> bytes:
    """The same bytes for the same entries: sorted, and with ZipInfo's fixed date."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in sorted(entries.items()):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()
