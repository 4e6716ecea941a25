// Convolutions with one filter for each channel.
#include "kernels.h"

namespace ortsmith {
namespace {

// Without the kernel's rows that lie in the padding.
struct Line {
  const Convolution* convolution;
  const float *input, *weights;
  Index height;
  float* output;
};

}  // namespace
}  // namespace ortsmith

#define ORTSMITH_LOOPS "depthwise.inc"
#include "each_width.h"

namespace ortsmith {

void ConvolveDepthwise(Host host, const Convolution& it) {
  const Window& window = it.window;
  const Index lines = window.batch * window.output[0], length = window.output[1] * window.channels;
  const auto slide = ORTSMITH_UP_TO(window.channels, Slide);
  Spread(host, lines, TasksFor(host, lines, lines * length * (window.Taps() + 8)), [&](Index begin, Index end, Index) {
    for (Index number = begin; number < end; ++number) {
      const Index top = number % window.output[0] * window.stride[0] - window.before[0];
      const Index first = Parts(Most(0, -top), window.dilation[0]);
      const Index last = Least(window.kernel[0], Parts(Most(0, window.input[0] - top), window.dilation[0]));
      const Index y = number / window.output[0] * window.input[0] + top + first * window.dilation[0];
      slide({&it, it.input + y * window.input[1] * window.channels,
             it.weights + first * window.kernel[1] * window.channels, last - first, it.output + number * length});
      Run(*it.program, number * length, length, it.output + number * length);
    }
  });
}

}  // namespace ortsmith
