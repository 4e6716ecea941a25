"""Which processors share a core, as a runtime without cpuinfo reads it."""

import subprocess

import psutil
import pytest

from ortsmith.runtime.edits.edit import snippet

PROGRAM = """#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define fopen(path, mode) fopen(getenv("LISTING"), mode)
%s
int main() {
  if (!cpuinfo_initialize()) return 1;
  for (uint32_t i = 0; i < cpuinfo_get_cores_count(); ++i, puts("")) {
    const auto* core = cpuinfo_get_core(i);
    for (uint32_t j = 0; j < core->processor_count; ++j) {
      const auto* processor = cpuinfo_get_processor(core->processor_start + j);
      printf("%%d ", processor->linux_id);
    }
  }
}
"""


@pytest.fixture(scope="module")
def cores_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cores")
    (folder / "cores.cc").write_text(PROGRAM % snippet("cores.h"))
    subprocess.run(["c++", "-std=c++17", "cores.cc", "-o", "cores"], cwd=folder, check=True)

    def cores(listing):
        done = subprocess.run([folder / "cores"], env={"LISTING": str(listing)}, capture_output=True, text=True)
        return None if done.returncode else [[*map(int, line.split())] for line in done.stdout.splitlines()]

    return cores


def test_this_machine(cores_in):
    assert len(cores_in("/proc/cpuinfo")) == psutil.cpu_count(logical=False)


def test_two_packages_with_two_threads_in_each_core(cores_in, tmp_path):
    # The flags end just where the reader's buffer does, which must not look like the empty line after a processor.
    entry = "processor\t: {}\nflags\t: " + "x" * 247 + "\nphysical id\t: {}\ncore id\t\t: {}\n\n"
    (tmp_path / "listing").write_text("".join(entry.format(n, n % 2, n // 2 % 2 * 4) for n in range(8)))
    assert cores_in(tmp_path / "listing") == [[0, 4], [2, 6], [1, 5], [3, 7]]


def test_a_listing_that_says_less(cores_in, tmp_path):
    assert cores_in(tmp_path / "listing") is None
    (tmp_path / "listing").write_text("processor : 0\n\nprocessor : 3")
    assert cores_in(tmp_path / "listing") == [[0], [3]]
