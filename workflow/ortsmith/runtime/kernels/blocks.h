// A part of a product, in blocks that stay in the caches. The includer defines kNarrow, which makes each term a pair of
// 16-bit integers in the place of a float.
#include "kernels.h"

namespace ortsmith {
namespace {

constexpr Index kTileRows = 6, kBlockRows = kNarrow ? 96 : 192, kBlockDepth = 512, kBlockSpans = 32;
constexpr Index kFirstCache = 4096, kSecondCache = 32768;  // the floats of each to count on
constexpr Index kAhead = 512;                              // how far to fetch, where each weight is used once
alignas(64) constexpr float kNoBias[4 * kPanel] = {};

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
  const float *row_scales, *column_scales;
};

// Each is scaled to a length of kLength, so by Cauchy and Schwarz no sum of products overflows.
template <Index kCount>
struct NarrowRows {
  const float* rows[kCount];
  float scales[kCount + 2 * kPanel];
  alignas(64) float pairs[kCount * (kBlockDepth / 2 + kPanel)];
};
constexpr float kLength = 32700;

}  // namespace
}  // namespace ortsmith

#ifdef __x86_64__
#include <immintrin.h>
#endif
#define ORTSMITH_LOOPS "product.inc"
#include "each_width.h"

namespace ortsmith {
namespace {

constexpr Index Terms(Index depth) { return kNarrow ? Parts(depth, 2) : depth; }

void FindRows(const Product& it, Index first, Index count, const float** rows) {
  const Index height = it.places.count[0], width = it.places.count[1];
  for (Index done = 0; done < count;) {
    const Index line = (first + done) / width, x = (first + done) % width;
    const float* row =
        it.input + line / height * it.image_step + line % height * it.places.step[0] + x * it.places.step[1];
    ORTSMITH_ROLLED for (const Index end = Least(count, done + width - x); done < end; row += it.places.step[1]) {
      rows[done++] = row;
    }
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
  const Index block_depth = RoundUp(Parts(depth, Parts(depth, kBlockDepth)), 2), terms = Terms(depth);
  const Index whole = kNarrow ? RoundUp(it.columns, kPanel) : it.columns / kPanel * kPanel;
  const Index room = depth * width <= kFirstCache ? kFirstCache : kSecondCache;
  const Index most_rows = Least(kBlockRows, Most(room / (block_depth + width), depth * width > kSecondCache ? 96 : 24));
  const Index block_rows = RoundUp(Parts(rows.end - rows.begin, Parts(rows.end - rows.begin, most_rows)), kTileRows);
  const Index strip_columns = ORTSMITH_WIDEST(kStripColumns), lanes = ORTSMITH_WIDEST(kLanes);
  const auto wide = ORTSMITH_WIDEST(MultiplyStrip), narrow = ORTSMITH_UP_TO(8, MultiplyStrip);
  const auto step_at = [&](Index column) { return column < whole ? kPanel : it.columns - whole; };
  const auto weights_at = [&](Index term, Index column) {
    return it.weights + column / kPanel * kPanel * terms + Terms(term) * step_at(column) + column % kPanel;
  };
  const Activation& activation = it.activation;
  const bool activates =
      activation.low > -__builtin_inff() || activation.high < __builtin_inff() || activation.slope != 0;

  const float* starts[kBlockRows + kTileRows];
  Span spans[kBlockSpans];
  NarrowRows<kNarrow ? kBlockRows + kTileRows : 1> narrowed;
  Strip strip;
  strip.rows = starts, strip.spans = spans, strip.panel_step = kPanel * terms, strip.output_step = it.output_step;
  for (Index row = rows.begin; row < rows.end; row += block_rows) {
    strip.row_count = Least(block_rows, rows.end - row);
    const Index fetched = block_depth >= depth && strip.row_count > kTileRows ? Most(kPanel, strip_columns) : kPanel;
    strip.ahead_step = Parts(4 * fetched, Parts(strip.row_count, kTileRows));
    FindRows(it, row, strip.row_count, starts);
    for (Index term = 0, end; term < depth; term = end) {
      Span* span = spans;
      end = FindSpans(it, term, Least(depth, term + block_depth), span);
      if (kNarrow && end < depth && end % 2) --end, --span[-1].end;
      strip.spans_end = span, strip.depth = Terms(end - term), strip.continues = term > 0;
      if constexpr (kNarrow) {
        ORTSMITH_WIDEST(Narrow)(starts, strip, narrowed.rows, narrowed.scales, narrowed.pairs);
        spans[0] = {0, strip.depth}, strip.spans_end = spans + 1;
        strip.rows = narrowed.rows, strip.row_scales = narrowed.scales;
      }
      strip.activation = activates && end == depth ? &activation : nullptr;
      for (Index column = columns.begin; column < columns.end; column += strip.columns) {
        strip.columns = Least(strip_columns, Least(columns.end, column < whole ? whole : it.columns) - column);
        // No tile is three vectors wide.
        if (strip.columns > 2 * lanes && strip.columns <= 3 * lanes) strip.columns = 2 * lanes;
        strip.weights = weights_at(term, column), strip.weights_step = step_at(column);
        strip.bias = it.bias ? it.bias + column : kNoBias;
        strip.output = it.output + row * it.output_step + column;
        strip.column_scales = kNarrow ? it.weights + whole * terms + column : nullptr;
        if (strip.row_count <= kTileRows) {
          strip.ahead = strip.weights + kAhead;
        } else if (column + strip.columns < columns.end) {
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

}  // namespace
}  // namespace ortsmith
