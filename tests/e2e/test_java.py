"""The AAR's Java classes and JNI library, on the reduced Linux library under the JDK."""

import contextlib

import numpy as np
import pytest

from ortsmith.base import processes
from ortsmith.formats.aar.java import JNI_LIBRARY, JNI_SYMBOLS, Classes, link_jni
from ortsmith.formats.readme.page import usages_of
from ortsmith.models.cases.values import read_values
from ortsmith.pipeline.job import Job
from ortsmith.runtime.request import BuildRequest
from support.elf import assert_hardened_with_symbols, symbol_names
from support.real import HOST

PROGRAM = """
import ai.onnxruntime.*;
import java.util.*;

public class Main {
  public static void main(String[] arguments) throws OrtException {
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    int[][] bytes = {Arrays.stream(arguments[1].split(",")).mapToInt(Integer::parseInt).toArray()};
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      options.addCPU(true);
      try {
        options.addNnapi();
      } catch (OrtException error) {
        System.out.println(error.getMessage());
      }
      try (OrtSession session = environment.createSession(arguments[0], options);
          OrtSession.Result result = session.run(Map.of("bytes", OnnxTensor.createTensor(environment, bytes)))) {
        for (float score : ((float[][]) result.get(0).getValue())[0]) System.out.println(score);
      }
    }
  }
}
"""
MAIN = """
  public static void main(String[] arguments) throws Exception {
    run(java.nio.file.Files.readAllBytes(java.nio.file.Paths.get(arguments[0])));
  }
}
"""


@pytest.fixture(scope="module")
def job(default_project, tmp_path_factory):
    with contextlib.chdir(default_project.path):
        yield Job(default_project.plan, HOST, 1, tmp_path_factory.mktemp("job") / "done")


@pytest.fixture(scope="module")
def classes(job):
    return Classes.compile(BuildRequest.of(job.shipment))


@pytest.fixture(scope="module")
def native(job, classes, tmp_path_factory):
    """A folder with the runtime, the JNI library and its symbols."""
    folder, library = tmp_path_factory.mktemp("native"), job.results.shipped(HOST).library
    link_jni(BuildRequest.of(job.shipment), classes, library, folder / JNI_LIBRARY, folder / JNI_SYMBOLS)
    (folder / library.name).symlink_to(library.resolve())
    return folder


def test_the_jni_library_is_hardened_and_has_its_symbols_apart(native):
    assert_hardened_with_symbols(native / JNI_LIBRARY, native / JNI_SYMBOLS)
    assert "checkOrtStatus" in symbol_names(native / JNI_SYMBOLS)


def test_an_application_gets_right_outputs(job, classes, native, tmp_path):
    shipped, conversion = job.results.shipped(HOST), job.results.conversion(job.plan.models["magika"])
    (tmp_path / "Main.java").write_text(PROGRAM)

    inputs = ",".join(map(str, read_values(conversion.inputs(0))["bytes"][0]))
    java = [classes.jdk / "bin/java", f"-Donnxruntime.native.path={native}", "-cp", classes.compiled]
    output = processes.run([*java, tmp_path / "Main.java", shipped.model("magika"), inputs], "Java failed")
    refusal, *scores = output.splitlines()
    (expected,) = read_values(conversion.expected(0)).values()
    np.testing.assert_allclose(np.array(scores, np.float32), expected[0], atol=1e-5)
    assert "not compiled with NNAPI" in refusal


def test_the_readmes_programs_run(job, classes, native, tmp_path):
    """Only Android's README has them, so they are written for this folder's models here."""
    java = [classes.jdk / "bin/java", f"-Donnxruntime.native.path={native}", "-cp", classes.compiled]
    for usage in usages_of(job.shipment, job.results.shipped(HOST).folder):
        (tmp_path / "Example.java").write_text(usage.program("java").rstrip().removesuffix("}") + MAIN)
        model = job.results.shipped(HOST).folder / usage.file
        printed = processes.run([*java, tmp_path / "Example.java", model], "Java failed")
        assert [line.partition(":")[0] for line in printed.splitlines()] == [
            each.name for each in usage.interface.outputs
        ]
