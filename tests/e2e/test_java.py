"""The AAR's Java classes and JNI library, on the reduced Linux library under the JDK."""

import numpy as np

from ortsmith import processes
from ortsmith.aar.java import JNI_LIBRARY, Classes, link_jni
from ortsmith.job import Job
from ortsmith.runtime.order import Order
from ortsmith.verify.values import read_values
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


def test_an_application_gets_right_outputs(default_project, tmp_path, monkeypatch):
    monkeypatch.chdir(default_project.path)
    job = Job(default_project.plan, HOST, 1, tmp_path / "done")
    order, shipped, conversion = (
        Order.of(job),
        job.layout.shipped(HOST),
        job.layout.conversion(job.plan.models["magika"]),
    )
    classes = Classes.compile(order)
    link_jni(order, classes, shipped.library, tmp_path / JNI_LIBRARY)
    (tmp_path / shipped.library.name).symlink_to(shipped.library.resolve())
    (tmp_path / "Main.java").write_text(PROGRAM)

    inputs = ",".join(map(str, read_values(conversion.inputs(0))["bytes"][0]))
    java = [classes.jdk / "bin/java", f"-Donnxruntime.native.path={tmp_path}", "-cp", classes.compiled]
    output = processes.run([*java, tmp_path / "Main.java", shipped.model("magika"), inputs], "Java failed")
    refusal, *scores = output.splitlines()
    (expected,) = read_values(conversion.expected(0)).values()
    np.testing.assert_allclose(np.array(scores, np.float32), expected[0], atol=1e-5)
    assert "not compiled with NNAPI" in refusal
