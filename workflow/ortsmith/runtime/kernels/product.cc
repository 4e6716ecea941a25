// Matrix products and direct convolutions, in blocks that stay in the caches.
#include <cstring>

#include "kernels.h"

namespace ortsmith {
namespace {

constexpr Index kTileRows = 6, kBlockRows = 192, kBlockDepth = 512, kBlockSpans = 32;
constexpr Index kFirstCache = 4096, kSecondCache = 32768;  // the floats of each to count on
alignas(64) constexpr float kNoBias[4 * kPanel] = {};

struct Span {
  Index begin, end;
};

struct Strip {
  const float* const* rows;  // to a whole tile
  Index row_count, columns, depth;
  const Span *spans, *spans_end;
  const float* weights;
  Index weights_step, panel_step;
  const float* bias;
  bool continues;
  const Activation* activation;
  float* output;
  Index output_step;
  const float* ahead;  // the next strip's weights, of which each tile fetches a part
  Index ahead_step;    // bytes for each term
};

}  // namespace
}  // namespace ortsmith

#define ORTSMITH_LOOPS "product.inc"
#include "each_width.h"

namespace ortsmith {
namespace {

void FindRows(const Product& it, Index first, Index count, const float** rows) {
  const Index height = it.places.count[0], width = it.places.count[1];
  for (Index done = 0; done < count;) {
    const Index line = (first + done) / width, x = (first + done) % width;
    const float* row = it.input + line / height * it.image_step + line % height * it.places.step[0] + x * it.places.step[1];
    ORTSMITH_ROLLED for (const Index end = Least(count, done + width - x); done < end; row += it.places.step[1]) rows[done++] = row;
  }
  ORTSMITH_ROLLED for (Index extra = 0; extra < kTileRows; ++extra) rows[count + extra] = rows[count - 1];
}

// Covers the terms from `first` up to `end`, or as many as kBlockSpans can. Returns where it stopped.
Index FindSpans(const Product& it, Index first, Index end, Span*& span) {
  Index tap = first / it.length, skipped = first % it.length;
  for (const Span* last = span + kBlockSpans; first < end && span != last; ++tap, skipped = 0) {
    const Index begin = tap / it.taps.count[1] * it.taps.step[0] + tap % it.taps.count[1] * it.taps.step[1] + skipped;
    const Index length = Least(it.length - skipped, end - first);
    *span++ = {begin, begin + length};
    first += length;
  }
  return first;
}

void MultiplyPart(const Product& it, Span rows, Span columns) {
  const Index depth = it.taps.count[0] * it.taps.count[1] * it.length, width = columns.end - columns.begin;
  const Index block_depth = Parts(depth, Parts(depth, kBlockDepth)), whole = it.columns / kPanel * kPanel;
  const Index room = depth * width <= kFirstCache ? kFirstCache : kSecondCache;
  const Index most_rows = Least(kBlockRows, Most(room / (block_depth + width), depth * width > kSecondCache ? 96 : 24));
  const Index block_rows = RoundUp(Parts(rows.end - rows.begin, Parts(rows.end - rows.begin, most_rows)), kTileRows);
  const Index strip_columns = ORTSMITH_WIDEST(kStripColumns);
  const auto wide = ORTSMITH_WIDEST(MultiplyStrip), narrow = ORTSMITH_UP_TO(8, MultiplyStrip);
  const auto step_at = [&](Index column) { return column < whole ? kPanel : it.columns - whole; };
  const auto weights_at = [&](Index term, Index column) {
    return it.weights + column / kPanel * kPanel * depth + term * step_at(column) + column % kPanel;
  };
  const Activation& activation = it.activation;
  const bool activates = activation.low > -__builtin_inff() || activation.high < __builtin_inff() || activation.slope != 0;

  const float* starts[kBlockRows + kTileRows];
  Span spans[kBlockSpans];
  Strip strip;
  strip.rows = starts, strip.spans = spans, strip.panel_step = kPanel * depth, strip.output_step = it.output_step;
  for (Index row = rows.begin; row < rows.end; row += block_rows) {
    strip.row_count = Least(block_rows, rows.end - row);
    strip.ahead_step = Least(32, Parts(4 * Least(kPanel, strip_columns), Parts(strip.row_count, kTileRows)));
    FindRows(it, row, strip.row_count, starts);
    for (Index term = 0, end; term < depth; term = end) {
      Span* span = spans;
      end = FindSpans(it, term, Least(depth, term + block_depth), span);
      strip.spans_end = span, strip.depth = end - term, strip.continues = term > 0;
      strip.activation = activates && end == depth ? &activation : nullptr;
      for (Index column = columns.begin; column < columns.end; column += strip.columns) {
        strip.columns = Least(strip_columns, Least(columns.end, column < whole ? whole : it.columns) - column);
        strip.weights = weights_at(term, column), strip.weights_step = step_at(column);
        strip.bias = it.bias ? it.bias + column : kNoBias;
        strip.output = it.output + row * it.output_step + column;
        if (column + strip.columns < columns.end) {
          strip.ahead = weights_at(term, column + strip.columns);
        } else {
          strip.ahead = end == depth && it.next_weights ? it.next_weights : weights_at(end % depth, columns.begin);
        }
        (strip.columns > 8 ? wide : narrow)(strip);
      }
    }
    if (!it.program || !it.program->length) continue;
    const Index runs = width == it.output_step ? 1 : strip.row_count;
    for (Index run = 0, begin = row * it.output_step + columns.begin; run < runs; ++run, begin += it.output_step) {
      Run(*it.program, begin, strip.row_count / runs * width, it.output + begin);
    }
  }
}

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
  const Index unit = by_columns ? kPanel : kTileRows, whole = by_columns ? it.columns : it.rows, units = Parts(whole, unit);
  Spread(host, units, TasksFor(host, units, work), [&](Index begin, Index end, Index) {
    const Span part{begin * unit, Least(end * unit, whole)};
    MultiplyPart(it, by_columns ? Span{0, it.rows} : part, by_columns ? part : Span{0, it.columns});
  });
}

void Convolve(Host host, const Convolution& it) {
  const Window& window = it.window;
  Index size[2];
  for (int axis = 0; axis < 2; ++axis) {
    const Index reached = (window.output[axis] - 1) * window.stride[axis] + (window.kernel[axis] - 1) * window.dilation[axis];
    size[axis] = Most(reached + 1, window.before[axis] + window.input[axis]);
  }
  const bool is_padded = size[0] != window.input[0] || size[1] != window.input[1];
  const Index pixel = window.channels, line = size[1] * pixel, channels = pixel / it.groups, filters = it.filters / it.groups;
  Product product = Product::Plain(is_padded ? Padded(host, window, size, it.input) : it.input, window.Pixels(), 0, channels,
                                   it.weights, filters, it.output, it.filters);
  product.places = {{window.output[0], window.output[1]}, {window.stride[0] * line, window.stride[1] * pixel}};
  product.image_step = size[0] * line;
  product.taps = {{window.kernel[0], window.kernel[1]}, {window.dilation[0] * line, window.dilation[1] * pixel}};
  if (product.taps.step[1] == channels) product.length *= window.kernel[1], product.taps.count[1] = 1;
  product.bias = it.bias, product.activation = it.activation;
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
