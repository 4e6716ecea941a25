// Convolutions by Winograd's minimal filtering: n products give n - k + 1 outputs of a filter with k taps.
//
// Both sides are evaluated at zero, at pairs of points +p and -p, and at infinity.
#include <cstring>

#include "kernels.h"

namespace ortsmith {
namespace {

constexpr int kMostPoints = 8, kMostPairs = 3;

struct Scheme {
  int pairs;
  float point[kMostPairs] = {};
  // Coefficients in x * x, the constant first, of the product of (x * x - p * p) over all pairs, and over the others.
  float all[kMostPairs + 1] = {}, others[kMostPairs][kMostPairs + 1] = {};
  float power[kMostPairs][kMostPoints] = {};

  constexpr explicit Scheme(int points) : pairs(points / 2 - 1) {
    // Points near 1 keep the rounding errors small, and these have exact powers.
    const float choices[kMostPairs][kMostPairs] = {{1}, {0.625f, 1.5f}, {1, 0.5f, 2}};
    for (int pair = 0; pair < pairs; ++pair) point[pair] = choices[pairs - 1][pair];
    Expand(all, pairs);
    for (int pair = 0; pair < pairs; ++pair) {
      Expand(others[pair], pair);
      for (int i = 0; i < kMostPoints; ++i) power[pair][i] = i ? power[pair][i - 1] * point[pair] : 1;
    }
  }

  constexpr void Expand(float* product, int without) const {
    product[0] = 1;
    for (int pair = 0; pair < pairs; ++pair) {
      for (int i = pairs; i >= 0 && pair != without; --i) {
        product[i] = (i ? product[i - 1] : 0) - product[i] * point[pair] * point[pair];
      }
    }
  }

  // What a filter's tap is multiplied by at one of the points.
  double Factor(Index number, Index tap, Index taps) const {
    if (number == 0) return tap ? 0 : 1.0 / all[0];
    if (number == 2 * pairs + 1) return tap == taps - 1;
    const Index pair = (number - 1) / 2;
    const double square = power[pair][2];
    double rest = 0;
    for (int i = pairs - 1; i >= 0; --i) rest = rest * square + others[pair][i];
    return (number % 2 == 0 && tap % 2 ? -1 : 1) * power[pair][tap] / (2 * square * rest);
  }
};

struct Sums {
  const float* input;
  Index input_step;
  float* output;
  Index output_step, size, kept, count;
  const float* bias;
  const Activation* activation;
};

}  // namespace
}  // namespace ortsmith

#define ORTSMITH_LOOPS "winograd.inc"
#include "each_width.h"

namespace ortsmith {
namespace {

constexpr Index kChunk = 96;  // channels of a tile that stay in the first cache between its two passes
constexpr Index kBlockFloats = 1 << 16, kManyWeights = 1 << 18;
alignas(64) constexpr float kZeros[kChunk + kPanel] = {};
constexpr Scheme kByPairs[] = {Scheme(4), Scheme(6), Scheme(8)};

// Tiles of one image. With a dilation, neighbours interleave.
struct Tiling {
  const Convolution& it;
  const Index* points;
  Index size[2], count[2];

  struct Place {
    Index image, at[2];
  };

  Tiling(const Convolution& convolution, const Index* its_points) : it(convolution), points(its_points) {
    for (int axis = 0; axis < 2; ++axis) {
      const Index dilation = it.window.dilation[axis];
      size[axis] = points[axis] - it.window.kernel[axis] + 1;
      count[axis] = Parts(it.window.output[axis], size[axis] * dilation) * dilation;
    }
  }

  Place Find(Index tile) const {
    Place place;
    for (int axis = 1; axis >= 0; tile /= count[axis--]) {
      const Index number = tile % count[axis], dilation = it.window.dilation[axis];
      place.at[axis] = number / dilation * size[axis] * dilation + number % dilation;
    }
    place.image = tile;
    return place;
  }

  // Never leaves less than a vector for the next.
  static Index ChunkOf(Index left) { return left < kChunk + kPanel ? left : kChunk; }

  void Transform(Index tile, float* output, Index step) const {
    const Window& window = it.window;
    const Place place = Find(tile);
    const auto forward = ORTSMITH_WIDEST(Forward);
    alignas(64) float halfway[kMostPoints][kMostPoints][kChunk + kPanel];
    const float* inputs[kMostPoints * kMostPoints];
    for (Index channel = 0, chunk; channel < window.channels; channel += chunk) {
      chunk = ChunkOf(window.channels - channel);
      const float** input = inputs;
      for (Index row = 0; row < points[0]; ++row) {
        const Index y = place.at[0] + row * window.dilation[0] - window.before[0];
        const float* line =
            it.input + (place.image * window.input[0] + y) * window.input[1] * window.channels + channel;
        ORTSMITH_ROLLED for (Index column = 0, x = place.at[1] - window.before[1]; column < points[1]; ++column) {
          const bool is_inside = size_t(y) < size_t(window.input[0]) && size_t(x) < size_t(window.input[1]);
          *input++ = is_inside ? line + x * window.channels : kZeros;
          x += window.dilation[1];
        }
      }
      if (points[0] == 1 || points[1] == 1) {
        forward(points[0] * points[1], inputs, output + channel, step, chunk);
        continue;
      }
      for (Index row = 0; row < points[0]; ++row) {
        forward(points[1], inputs + row * points[1], halfway[row][0], kChunk + kPanel, chunk);
      }
      for (Index column = 0; column < points[1]; ++column) {
        ORTSMITH_UNROLLED for (Index row = 0; row < kMostPoints; ++row) inputs[row] = halfway[row][column];
        forward(points[0], inputs, output + column * step + channel, points[1] * step, chunk);
      }
    }
  }

  void Finish(Index tile, const float* sums, Index step) const {
    const Window& window = it.window;
    const Place place = Find(tile);
    const auto backward = ORTSMITH_WIDEST(Backward);
    const Index begin = ((place.image * window.output[0] + place.at[0]) * window.output[1] + place.at[1]) * it.filters;
    const Index steps[2] = {window.dilation[0] * window.output[1] * it.filters, window.dilation[1] * it.filters};
    Index kept[2];
    for (int axis = 0; axis < 2; ++axis) {
      kept[axis] = Least(size[axis], Parts(Most(0, window.output[axis] - place.at[axis]), window.dilation[axis]));
    }
    if (!kept[0] || !kept[1]) return;
    alignas(64) float halfway[kMostPoints][kMostPoints][kChunk + kPanel];
    for (Index filter = 0, chunk; filter < it.filters; filter += chunk) {
      chunk = ChunkOf(it.filters - filter);
      const int axis = points[1] > 1;
      Sums last{sums + filter, step,  it.output + begin + filter, steps[axis],   size[axis],
                kept[axis],    chunk, it.bias + filter,           &it.activation};
      if (points[0] == 1 || points[1] == 1) {
        backward(points[axis], last);
        continue;
      }
      for (Index column = 0; column < points[1]; ++column) {
        backward(points[0], {sums + column * step + filter, points[1] * step, halfway[0][column],
                             kMostPoints * (kChunk + kPanel), size[0], kept[0], chunk, nullptr, nullptr});
      }
      for (Index row = 0; row < kept[0]; ++row, last.output += steps[0]) {
        last.input = halfway[row][0], last.input_step = kChunk + kPanel;
        backward(points[1], last);
      }
    }
    const Index run = window.dilation[1] == 1 ? kept[1] : 1;
    for (Index row = 0; row < kept[0] && it.program->length; ++row) {
      for (Index column = 0; column < kept[1]; column += run) {
        const Index at = begin + row * steps[0] + column * steps[1];
        Run(*it.program, at, run * it.filters, it.output + at);
      }
    }
  }
};

}  // namespace

Points PointsOf(const Window& window, int scheme) {
  // The errors of two axes multiply.
  const Index most = window.kernel[0] > 1 && window.kernel[1] > 1 ? 6 : kMostPoints;
  const auto along = [&](int axis) { return window.kernel[axis] == 1 ? 1 : scheme ? most : window.kernel[axis] + 1; };
  return {{along(0), along(1)}};
}

int BestScheme(const Convolution& it) {
  // In multiply-adds: fetching a weight from memory, and transforming one element.
  constexpr double kFetch = 10, kTransform = 8;
  const double weights = double(it.window.channels) * double(it.filters),
               elements = double(it.window.channels + it.filters);
  const auto cost = [&](Index rows, Index count) { return double(count) * weights * (double(rows) + kFetch); };
  double lowest = cost(it.window.Pixels(), it.window.Taps());
  int best = kSchemes;
  for (int scheme = 0; scheme < kSchemes; ++scheme) {
    const Points points = PointsOf(it.window, scheme);
    const Tiling tiling(it, points.along);
    const Index tiles = it.window.batch * tiling.count[0] * tiling.count[1];
    const double own = cost(tiles, points.Count()) +
                       double(tiles * points.Count()) * (elements + 32) * kTransform * (it.narrowing ? 3 : 1);
    if (own < lowest) lowest = own, best = scheme;
  }
  return best;
}

void TransformWeights(Host host, Points points, const Convolution& it, float* transformed) {
  const Index *kernel = it.window.kernel, channels = it.window.channels, taps = it.window.Taps();
  const auto factor = [&](int axis, Index number, Index tap) {
    return points.along[axis] == 1 ? 1 : kByPairs[points.along[axis] / 2 - 2].Factor(number, tap, kernel[axis]);
  };
  float* spare = it.narrowing ? Borrow(host, PackedSize(channels, it.filters)) : nullptr;
  for (Index point = 0; point < points.Count(); ++point, transformed += PointSize(it)) {
    float factors[kMostPoints * kMostPoints], *floats = spare ? spare : transformed;
    for (Index tap = 0; tap < taps; ++tap) {
      factors[tap] = float(factor(0, point / points.along[1], tap / kernel[1]) *
                           factor(1, point % points.along[1], tap % kernel[1]));
    }
    std::memset(floats + channels * it.filters, 0, 4 * kPanel);
    for (Index filter = 0; filter < it.filters; filter += kPanel) {
      const Index count = channels * Least(kPanel, it.filters - filter);
      ORTSMITH_WIDEST(Mix)(it.weights + filter * channels * taps, factors, taps, count, floats + filter * channels);
    }
    if (spare) it.narrowing->weights(spare, channels, it.filters, transformed);
  }
}

void ConvolveWinograd(Host host, Points points, const Convolution& it) {
  const Tiling tiling(it, points.along);
  const Index channels = it.window.channels, count = points.Count(), size = PointSize(it);
  const Index tiles = it.window.batch * tiling.count[0] * tiling.count[1], work = tiles * count * size;
  // Each block reads all the weights, so where those are many, blocks are large and the threads share each one.
  const bool is_heavy = count * size > kManyWeights;
  const Index most = Most(is_heavy ? 60 : 12, kBlockFloats / (count * (channels + it.filters)) / 6 * 6);
  const bool shares = is_heavy && tiles < most * host.threads;
  const Index tasks = shares ? 1 : TasksFor(host, Parts(tiles, 6), work), each = Parts(tiles, tasks);
  const Index block = RoundUp(Parts(each, Parts(each, most)), 6);
  // The extra panel keeps the points of a tile in different sets of the cache.
  const Index input_step = RoundUp(block * channels, kPanel) | kPanel,
              sums_step = RoundUp(block * it.filters, kPanel) | kPanel;
  float* scratch = Borrow(host, tasks * count * (input_step + sums_step));
  const Host inner = shares ? host : host.Alone();
  Spread(host, tiles, tasks, [&](Index first, Index last, Index task) {
    float *inputs = scratch + task * count * (input_step + sums_step), *sums = inputs + count * input_step;
    for (; first < last; first += block) {
      const Index rows = Least(block, last - first), helpers = TasksFor(inner, rows, 8 * rows * count * channels);
      Spread(inner, rows, helpers, [&](Index row, Index end, Index) {
        for (; row < end; ++row) tiling.Transform(first + row, inputs + row * channels, input_step);
      });
      Spread(inner, count, TasksFor(inner, count, work), [&](Index point, Index end, Index) {
        for (; point < end; ++point) {
          Product product = Product::Plain(inputs + point * input_step, rows, channels, channels,
                                           it.weights + point * size, it.filters, sums + point * sums_step, it.filters);
          product.next_weights = it.weights + (point + 1) % count * size, product.narrowing = it.narrowing;
          Multiply(host.Alone(), product);
        }
      });
      Spread(inner, rows, helpers, [&](Index row, Index end, Index) {
        for (; row < end; ++row) tiling.Finish(first + row, sums + row * it.filters, sums_step);
      });
    }
  });
}

}  // namespace ortsmith
