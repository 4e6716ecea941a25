// Nearest and bilinear resizing. Memory limits it, so the narrowest vectors serve.
#include "kernels.h"

namespace ortsmith {
namespace {

struct Source {
  int32_t first, second;
  float share;  // of the second
};

// In ONNX Runtime's own float32 steps, since their rounding decides which pixel is nearest.
Source SourceOf(const Resizing& it, int axis, Index place) {
  const float x = float(place), scale = it.scale[axis], last = float(it.input[axis] - 1);
  float at = (x + 0.5f) / scale - 0.5f;
  if (it.origin == kCorner || scale == 1) at = x / scale;
  if (it.origin == kBothCorners && scale != 1) at = x * last / float(it.output[axis] - 1);
  if (it.origin >= kCenterUnlessSingle && it.output[axis] == 1) at = 0;
  at = at < 0 ? 0 : at < last ? at : last;
  const float below = float(int32_t(at)), rest = at - below;
  const bool rounds_up[] = {false, false, rest > 0, rest > 0.5f, rest >= 0.5f};
  const int32_t first = int32_t(below) + rounds_up[it.sampling];
  return it.sampling == kLinear ? Source{first, first + (below < last), rest} : Source{first, first, 0};
}

}  // namespace

void Resize(Host host, const Resizing& it, const float* input, float* output, const Program& program) {
  const Index channels = it.channels, width = it.output[1], length = width * channels, lines = it.batch * it.output[0];
  Source* columns = reinterpret_cast<Source*>(Borrow(host, 3 * width));
  for (Index x = 0; x < width; ++x) columns[x] = SourceOf(it, 1, x);
  Spread(host, lines, TasksFor(host, lines, 12 * lines * length), [&](Index line, Index end, Index) {
    for (; line < end; ++line) {
      const Source row = SourceOf(it, 0, line % it.output[0]);
      const float* top = input + (line / it.output[0] * it.input[0] + row.first) * it.input[1] * channels;
      const Index down = (row.second - row.first) * it.input[1] * channels;
      float* to = output + line * length;
      for (const Source* column = columns; column != columns + width; ++column, to += channels) {
        const float *a = top + column->first * channels, *b = top + column->second * channels;
        if (it.sampling != kLinear) {
          CopyRun(to, a, channels);
          continue;
        }
        const float right = column->share, left = 1 - right, below = row.share, above = 1 - below;
        const auto blend = [&](auto at) {
          return (at(a) * left + at(b) * right) * above + (at(a + down) * left + at(b + down) * right) * below;
        };
        Index channel = 0;
        for (; channel + 4 <= channels; channel += 4) {
          *reinterpret_cast<Four*>(to + channel) =
              blend([&](const float* x) { return *reinterpret_cast<const Four*>(x + channel); });
        }
        for (; channel < channels; ++channel) to[channel] = blend([&](const float* x) { return x[channel]; });
      }
      Run(program, line * length, length, output + line * length);
    }
  });
}

}  // namespace ortsmith
