// Matrix products and direct convolutions.
#include <cstring>

constexpr bool kNarrow = false;
#include "blocks.h"

namespace ortsmith {
namespace {

// With zeros around each image, every row of the product has its taps at the same offsets.
const float* Padded(Host host, const Window& window, const Index size[2], const float* input) {
  const Index channels = window.channels, line = size[1] * channels, lines = window.batch * size[0];
  const Index left = window.before[1] * channels, inside = window.input[1] * channels;
  float* padded = Borrow(host, lines * line);
  Spread(host, lines, TasksFor(host, lines, 8 * lines * line), [&](Index begin, Index end, Index) {
    for (Index number = begin; number < end; ++number) {
      const Index y = number % size[0] - window.before[0];
      float* to = padded + number * line;
      if (y < 0 || y >= window.input[0]) {
        std::memset(to, 0, 4 * line);
        continue;
      }
      std::memset(to, 0, 4 * left);
      std::memcpy(to + left, input + (number / size[0] * window.input[0] + y) * inside, 4 * inside);
      std::memset(to + left + inside, 0, 4 * (line - left - inside));
    }
  });
  return padded;
}

}  // namespace

void Multiply(Host host, const Product& it) {
  // Reading a weight costs about as much as using it for a few rows.
  const Index weights = it.taps.count[0] * it.taps.count[1] * it.length * it.columns, work = (it.rows + 3) * weights;
  const bool by_columns = it.columns >= 2 * it.rows && it.columns >= 2 * kPanel;
  const Index unit = by_columns ? kPanel : kTileRows, whole = by_columns ? it.columns : it.rows,
              units = Parts(whole, unit);
  Spread(host, units, TasksFor(host, units, work), [&](Index begin, Index end, Index) {
    const Span part{begin * unit, Least(end * unit, whole)};
    (it.narrowing ? it.narrowing->multiply : MultiplyPart)(it, by_columns ? Span{0, it.rows} : part,
                                                           by_columns ? part : Span{0, it.columns});
  });
}

void Convolve(Host host, const Convolution& it) {
  const Window& window = it.window;
  Index size[2];
  for (int axis = 0; axis < 2; ++axis) {
    const Index reached =
        (window.output[axis] - 1) * window.stride[axis] + (window.kernel[axis] - 1) * window.dilation[axis];
    size[axis] = Most(reached + 1, window.before[axis] + window.input[axis]);
  }
  const bool is_padded = size[0] != window.input[0] || size[1] != window.input[1];
  const Index pixel = window.channels, line = size[1] * pixel, channels = pixel / it.groups,
              filters = it.filters / it.groups;
  Product product = Product::Plain(is_padded ? Padded(host, window, size, it.input) : it.input, window.Pixels(), 0,
                                   channels, it.weights, filters, it.output, it.filters);
  product.places = {{window.output[0], window.output[1]}, {window.stride[0] * line, window.stride[1] * pixel}};
  product.image_step = size[0] * line;
  product.taps = {{window.kernel[0], window.kernel[1]}, {window.dilation[0] * line, window.dilation[1] * pixel}};
  if (product.taps.step[1] == channels) product.length *= window.kernel[1], product.taps.count[1] = 1;
  product.bias = it.bias, product.activation = it.activation, product.narrowing = it.narrowing;
  if (it.groups == 1) {
    product.program = it.program;
    return Multiply(host, product);
  }
  const Index depth = window.Taps() * channels, count = window.Pixels() * it.filters;
  Spread(host, it.groups, TasksFor(host, it.groups, count * depth), [&](Index begin, Index end, Index) {
    for (Index group = begin; group < end; ++group) {
      Product part = product;
      part.input += group * channels, part.weights += group * PackedSize(depth, filters);
      part.bias += group * filters, part.output += group * filters;
      Multiply(host.Alone(), part);
    }
  });
  Map(host, *it.program, count, it.output);
}

}  // namespace ortsmith
