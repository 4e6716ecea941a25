// Some rows times one strip of the weights' columns, in tiles whose sums stay in registers.
#include "narrow.inc"

constexpr int kVectors = kRegisters / 8;
constexpr Index kStripColumns = kVectors * kLanes;

ORTSMITH_INLINE Vector Accumulate(Vector sum, const float* input, Vector factor) {
  if constexpr (!kNarrow) return sum + Splat(*input) * factor;
  int32_t pair;
  __builtin_memcpy(&pair, input, sizeof pair);
  Vector total = (Vector)((Integers)sum + MultiplyPairs(pair + Integers{}, (Integers)factor));
#if defined(__x86_64__) && !defined(ORTSMITH_PAIRED_REGISTERS)
  __asm__("" : "+v"(total));  // or the sums are regrouped, and spill
#endif
  return total;
}

template <int kRows, int kWide>
ORTSMITH_INLINE void AddTerm(Vector (&sums)[kRows * kWide], const float* const (&rows)[kRows], Index at,
                             const float* weights, Index panel_step) {
  Vector factors[kWide];
  ORTSMITH_UNROLLED for (int v = 0; v < kWide; ++v) factors[v] =
      Load(weights + v * (kLanes < kPanel ? kLanes : panel_step));
  ORTSMITH_UNROLLED for (int r = 0; r < kRows; ++r) {
    Vector* its = sums + r * kWide;
    ORTSMITH_UNROLLED for (int v = 0; v < kWide; ++v) its[v] = Accumulate(its[v], rows[r] + at, factors[v]);
  }
}

template <int kRows, int kWide>
static __attribute__((noinline)) void Tiles(const Strip& strip, Index row, Index end, float* output,
                                            Index output_step) {
  // Few sums would each wait for their last term, so there are several sets of them.
  constexpr int kSums = kRows * kWide, kSets = kNarrow || kSums > 6 ? 1 : kSums > 2 ? 2 : 4;
  constexpr int kTerms = kSets > 2 ? kSets : 2;
  const Index weights_step = strip.weights_step, panel_step = strip.panel_step;
  const Index ahead_step = strip.ahead_step * (kRows > 3 ? kTerms : 1);
  const char* ahead = reinterpret_cast<const char*>(strip.ahead) + row / kTileRows * strip.ahead_step * strip.depth;
  for (; row < end; row += kRows, output += kRows * output_step) {
    Vector sums[kSets][kSums] = {};
    const float* start = strip.continues ? output : strip.bias;
    const Index start_step = strip.continues ? output_step : 0;
    ORTSMITH_UNROLLED for (int i = 0; i < kSums && !kNarrow; ++i) {
      sums[0][i] = Load(start + i / kWide * start_step + i % kWide * kLanes);
    }
    const float* rows[kRows];
    ORTSMITH_UNROLLED for (int r = 0; r < kRows; ++r) rows[r] = strip.rows[row + r];
    const float* weights = strip.weights;
    ORTSMITH_ROLLED for (const Span* span = strip.spans; span != strip.spans_end; ++span) {
      Index at = span->begin;
      ORTSMITH_ROLLED for (const Index last = span->end - kTerms; at <= last; at += kTerms) {
        ORTSMITH_UNROLLED for (int term = 0; term < kTerms; ++term, weights += weights_step) {
          if (kRows <= 3 || !term) __builtin_prefetch(ahead, 0, 2), ahead += ahead_step;
          AddTerm<kRows, kWide>(sums[term % kSets], rows, at + term, weights, panel_step);
        }
      }
      ORTSMITH_ROLLED for (; at < span->end; ++at, weights += weights_step) {
        AddTerm<kRows, kWide>(sums[0], rows, at, weights, panel_step);
      }
    }
    ORTSMITH_UNROLLED for (int i = kSums; i < kSets * kSums; ++i) sums[0][i % kSums] += sums[i / kSums][i % kSums];
    ORTSMITH_UNROLLED for (int i = 0; i < kSums && kNarrow; ++i) {
      const Vector sum = __builtin_convertvector((Integers)sums[0][i], Vector) * strip.row_scales[row + i / kWide];
      const Index column = i % kWide * kLanes;
      sums[0][i] = sum * Load(strip.column_scales + column) + Load(start + i / kWide * start_step + column);
    }
    if (strip.activation) Activate(sums[0], *strip.activation);
    ORTSMITH_UNROLLED for (int i = 0; i < kSums; ++i) {
      Store(output + i / kWide * output_step + i % kWide * kLanes, sums[0][i]);
    }
  }
}

template <int kRows>
ORTSMITH_INLINE auto TilesOf(Index vectors) {
  if constexpr (kVectors > 2) {
    if (vectors == 4) return Tiles<kRows, 4>;
  }
  return vectors == 2 ? Tiles<kRows, 2> : Tiles<kRows, 1>;
}

static void MultiplyStrip(const Strip& strip) {
  const Index vectors = Parts(strip.columns, kLanes), step = strip.output_step;
  const bool is_whole = strip.columns % kLanes == 0;
  Index row = is_whole ? strip.row_count / kTileRows * kTileRows : 0;
  if (row) TilesOf<kTileRows>(vectors)(strip, 0, row, strip.output, step);
  while (row < strip.row_count) {
    const Index left = strip.row_count - row;
    const bool is_half = left > 1 && !kIsFallback;
    const Index height = left > 4 ? kTileRows : is_half ? 3 : 1, kept = Least(left, height);
    const auto tiles = left > 4 ? TilesOf<kTileRows>(vectors) : is_half ? TilesOf<3>(vectors) : TilesOf<1>(vectors);
    float* output = strip.output + row * step;
    if (is_whole && kept == height) {
      tiles(strip, row, row + 1, output, step);
    } else {
      alignas(64) float spare[kTileRows][kStripColumns];
      if (strip.continues) {
        __builtin_memset(spare, 0, sizeof spare);
        ORTSMITH_ROLLED for (Index r = 0; r < kept; ++r) Copy(spare[r], output + r * step, strip.columns);
      }
      tiles(strip, row, row + 1, spare[0], kStripColumns);
      ORTSMITH_ROLLED for (Index r = 0; r < kept; ++r) Copy(output + r * step, spare[r], strip.columns);
    }
    row += kept;
  }
}
