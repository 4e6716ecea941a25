// Pooling of images whose channels are last, four or more of them.
#include "kernels.h"

namespace ortsmith {
namespace {

struct Patch {
  const float* input;
  Grid pixels;
  Index channels;
  float divisor;  // zero asks for the largest
  float* output;
};

}  // namespace
}  // namespace ortsmith

#define ORTSMITH_LOOPS "pool.inc"
#include "each_width.h"

namespace ortsmith {

void Pool(Host host, const Window& window, Pooling pooling, const float* input, float* output, const Program& program) {
  const Index channels = window.channels, lines = window.batch * window.output[0], length = window.output[1] * channels;
  const Index line_step = window.input[1] * channels;
  const auto fold = ORTSMITH_UP_TO(channels, Fold);
  const auto inside = [&](int axis, Index place, Index& count) {
    const Index first = place * window.stride[axis] - window.before[axis];
    count = Least(first + window.kernel[axis], window.input[axis]) - Most(first, 0);
    return Most(first, 0);
  };
  Spread(host, lines, TasksFor(host, lines, 2 * lines * length * window.Taps()), [&](Index line, Index end, Index) {
    for (; line < end; ++line) {
      Patch patch{nullptr, {{}, {line_step, channels}}, channels, 0, output + line * length};
      Index* count = patch.pixels.count;
      const Index y = line / window.output[0] * window.input[0] + inside(0, line % window.output[0], count[0]);
      for (Index x = 0; x < window.output[1]; ++x, patch.output += channels) {
        patch.input = input + y * line_step + inside(1, x, count[1]) * channels;
        const Index divisors[] = {0, count[0] * count[1], window.Taps(), 1};
        patch.divisor = float(divisors[pooling]);
        fold(patch);
      }
      Run(program, line * length, length, output + line * length);
    }
  });
}

}  // namespace ortsmith
