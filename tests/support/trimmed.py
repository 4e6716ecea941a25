"""C programs against a shipped library."""

import os
import subprocess

from support.real import HOST

PROGRAM = """
#include <stdio.h>
#include "onnxruntime_c_api.h"
static const OrtApi* ort;
static void say(const char* name, OrtStatus* status) {
  printf("%%s %%d\\n", name, status ? (int)ort->GetErrorCode(status) : 0);
}
int main(void) {
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtSessionOptions* options;
  ort->CreateSessionOptions(&options);
  %s
}
"""


def run_c(project, source, folder, *arguments):
    shipped = project.path / "results" / HOST
    flags = [f"-I{shipped}/include", f"-L{shipped}/lib", f"-Wl,-rpath,{shipped}/lib", "-lonnxruntime"]
    subprocess.run(["cc", "-w", source, *flags, "-o", folder / "program"], check=True)
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    return subprocess.run([folder / "program", *arguments], cwd=folder, env=env, capture_output=True, text=True)


def error_codes(project, folder, calls):
    """By function. One that is given no arguments is called with null pointers."""
    blind = "((OrtStatus* (*)())ort->{})(0, 0, 0, 0, 0, 0)"
    made = {name: f"ort->{name}({given})" if given else blind.format(name) for name, given in calls.items()}
    (folder / "calls.c").write_text(PROGRAM % "\n".join(f'say("{name}", {call});' for name, call in made.items()))
    done = run_c(project, folder / "calls.c", folder)
    assert done.returncode == 0, done.stderr
    return {line.split()[0]: int(line.split()[1]) for line in done.stdout.splitlines()}
