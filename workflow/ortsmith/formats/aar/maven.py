"""A Maven repository in a folder. It has the official coordinates, since libraries ask for the runtime by those."""

import hashlib

GROUP, ARTIFACT = "com.microsoft.onnxruntime", "onnxruntime-android"
FOLDER = f"maven/{GROUP.replace('.', '/')}/{ARTIFACT}"
METADATA = f"{FOLDER}/maven-metadata.xml"

_POM = """\
<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>{group}</groupId>
  <artifactId>{artifact}</artifactId>
  <version>{version}</version>
  <packaging>aar</packaging>
  <description>ONNX Runtime, reduced by ortsmith to the operators of one application's models</description>
  <licenses>
    <license>
      <name>MIT License</name>
    </license>
  </licenses>
</project>
"""
_METADATA = """\
<?xml version="1.0" encoding="UTF-8"?>
<metadata>
  <groupId>{group}</groupId>
  <artifactId>{artifact}</artifactId>
  <versioning>
    <latest>{version}</latest>
    <release>{version}</release>
    <versions>
      <version>{version}</version>
    </versions>
  </versioning>
</metadata>
"""


def repository(release: str, aar: bytes) -> dict[str, bytes]:
    """By path. The version follows the content, so that no client's cache gives an earlier archive or Microsoft's."""
    version = f"{release}-ortsmith.k{hashlib.sha256(aar).hexdigest()[:10]}"
    names = {"group": GROUP, "artifact": ARTIFACT, "version": version}
    stem = f"{FOLDER}/{version}/{ARTIFACT}-{version}"
    contents = {
        f"{stem}.aar": aar,
        f"{stem}.pom": _POM.format(**names).encode(),
        METADATA: _METADATA.format(**names).encode(),
    }
    return contents | {f"{path}.sha1": hashlib.sha1(data).hexdigest().encode() for path, data in contents.items()}
