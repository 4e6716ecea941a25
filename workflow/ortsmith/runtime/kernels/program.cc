// Chains of element-wise steps, run on one chunk after another so that each element leaves the cache once.
#define ORTSMITH_LOOPS "program.inc"
#include "each_width.h"

namespace ortsmith {

void Run(const Program& program, Index begin, Index count, float* output) {
  if (program.length) ORTSMITH_WIDEST(RunChunks)(program, begin, count, output);
}

void Map(Host host, const Program& program, Index count, float* output) {
  constexpr Index kUnit = 64;
  const Index units = Parts(count, kUnit), work = program.length ? count * (4 + 3 * program.length) : 0;
  Spread(host, units, TasksFor(host, units, work), [&](Index begin, Index end, Index) {
    Run(program, begin * kUnit, Least(end * kUnit, count) - begin * kUnit, output + begin * kUnit);
  });
}

}  // namespace ortsmith
