"""The manual's Gradle lines, under Gradle, on a repository whose archive is a stand-in. No Android plug-in runs."""

import os
import subprocess

import pytest

from ortsmith.base import files
from ortsmith.base.cache import Cache
from ortsmith.formats.aar.maven import ARTIFACT, GROUP, repository
from ortsmith.tools.environments import packages
from support.snippets import each_snippet

# How each asks for the runtime: React Native's package, and the two Flutter plug-ins.
DEPENDANTS = {"native": "latest.integration@aar", "flutter": "1.25.0", "ffi": "1.20.0"}
RESOLVE = """
tasks.register("resolve") {
    def found = configurations.implementation
    doLast { found.each { println("${project.name}: ${it.name} ${it.text}") } }
}
"""


@pytest.fixture(scope="module")
def gradle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gradle")
    (folder / "gradle.yaml").write_text("dependencies: [gradle 9.*, openjdk 17.*]")
    downloads = Cache.of_user().downloads / "conda"
    packages.install(folder / "gradle.yaml", folder / "no.lock", folder / "prefix", downloads)
    variables = {"JAVA_HOME": str(folder / "prefix/lib/jvm"), "GRADLE_USER_HOME": str(folder / "home")}
    variables["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"  # it ends before optimized code pays off
    command = [folder / "prefix/bin/gradle", "--offline", "--no-daemon", "--quiet", "resolve"]

    def resolve(project):
        done = subprocess.run(command, cwd=project, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return sorted(done.stdout.splitlines())

    return resolve


def publish(folder, release, aar):
    contents = repository(release, aar)
    for name, content in contents.items():
        files.write_bytes(folder / name, content)
    return next(name for name in contents if name.endswith(".aar")).rpartition("/")[2]


@each_snippet("kotlin")
def test_every_dependant_gets_our_archive_though_another_repository_has_a_newer_one(snippet, gradle, tmp_path):
    """The lines are both Kotlin and Groovy, which starts far sooner."""
    ours, android = publish(tmp_path / "results/android", "1.21.0", b"ours"), tmp_path / "android"
    publish(tmp_path / "official", "9.0.0", b"theirs")
    official = "repositories { maven { url = rootDir.toPath().resolveSibling('official/maven').toUri() } }"
    if "allprojects" in snippet.text:
        settings, top = "", snippet.text
        projects = {
            name: f"{official}\ndependencies {{ implementation '{GROUP}:{ARTIFACT}:{version}' }}"
            for name, version in DEPENDANTS.items()
        }
    else:
        settings, application = snippet.text.split("// app/build.gradle.kts")
        settings = f"dependencyResolutionManagement {{ {official} }}\n{settings}"
        top, projects = "", {"app": application}
    files.write_text(android / "settings.gradle", f"{settings}\ninclude({', '.join(map(repr, projects))})")
    files.write_text(android / "build.gradle", top)
    for name, text in projects.items():
        files.write_text(android / name / "build.gradle", f"configurations {{ implementation }}\n{text}{RESOLVE}")
    assert gradle(android) == sorted(f"{name}: {ours} ours" for name in projects)
