// Floats as 16-bit integers, a pair in each lane.

// Multiplies the 16-bit halves of each lane, and adds the two products.
template <class Lanes>
ORTSMITH_INLINE Lanes MultiplyPairs(Lanes a, Lanes b) {
#ifdef __x86_64__
  if constexpr (sizeof a == 32) return (Lanes)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#ifndef ORTSMITH_PAIRED_REGISTERS
  if constexpr (sizeof a == 64) return (Lanes)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#endif
#endif
  return (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
}

constexpr float kRounder = 0x1.8p23f;  // leaves the nearest integer in the low bits

ORTSMITH_INLINE Vector ScaleFor(Vector squares) { return Root(squares + 1e-36f) * (1 / kLength); }

// The lanes beyond a narrow panel hold its next row, and their results are never kept.
static void NarrowPanel(const float* panel, Index depth, Index width, float* pairs, float* scales) {
  typedef uint32_t Bits __attribute__((vector_size(4 * kLanes)));
  ORTSMITH_ROLLED for (Index column = 0; column < kPanel; column += kLanes) {
    const float* from = panel + column;
    Vector scale = {};
    ORTSMITH_ROLLED for (Index at = 0; at < depth; ++at) scale += Load(from + at * width) * Load(from + at * width);
    Store(scales + column, scale = ScaleFor(scale));
    const Vector factor = 1 / scale;
    ORTSMITH_ROLLED for (Index at = 0; at < depth; at += 2, from += 2 * width) {
      const Bits low = (Bits)(Load(from) * factor + kRounder) & 0xffff;
      const Bits high = at + 1 < depth ? (Bits)(Load(from + width) * factor + kRounder) << 16 : Bits{};
      Store(pairs + at / 2 * kPanel + column, (Vector)(low | high));
    }
  }
}

// A span's last vector overlaps the one before it. Counting those inputs twice only makes the scale safer.
static void Narrow(const float* const* starts, const Strip& strip, const float** rows, float* scales, float* pairs) {
  typedef int16_t Halves __attribute__((vector_size(2 * kLanes)));
  const Index count = strip.row_count, step = RoundUp(strip.depth, kPanel / 2) | kPanel / 2;
  const Span *first = strip.spans, *last = strip.spans_end;
  ORTSMITH_ROLLED for (Index row = 0; row < count; ++row) {
    Vector squares[2] = {};
    ORTSMITH_ROLLED for (const Span* span = first; span != last; ++span) {
      const float *x = starts[row] + span->begin, *end = starts[row] + span->end - kLanes;
      if (x > end) {
        ORTSMITH_ROLLED for (; x < end + kLanes; ++x) squares[0][0] += *x * *x;
        continue;
      }
      ORTSMITH_ROLLED for (; x + kLanes <= end; x += 2 * kLanes) {
        ORTSMITH_UNROLLED for (int v = 0; v < 2; ++v) squares[v] += Load(x + v * kLanes) * Load(x + v * kLanes);
      }
      if (x < end) squares[0] += Load(x) * Load(x);
      if (x < end + kLanes) squares[1] += Load(end) * Load(end);
    }
    scales[row] = Total(squares[0] + squares[1]);
  }
  ORTSMITH_UNROLLED for (int v = 0; v < 2; ++v) Store(scales + count + v * kLanes, Vector{});
  ORTSMITH_ROLLED for (Index row = 0; row < count; row += kLanes) Store(scales + row, ScaleFor(Load(scales + row)));
  ORTSMITH_ROLLED for (Index row = 0; row < count; ++row, pairs += step) {
    const float factor = 1 / scales[row];
    char* bytes = reinterpret_cast<char*>(pairs);
    rows[row] = pairs, pairs[strip.depth - 1] = 0;
    ORTSMITH_ROLLED for (const Span* span = first; span != last; bytes += 2 * (span->end - span->begin), ++span) {
      const float* x = starts[row] + span->begin;
      const Index length = span->end - span->begin;
      ORTSMITH_ROLLED for (Index at = 0; at < length && length < kLanes; ++at) {
        const float rounded = x[at] * factor + kRounder;
        __builtin_memcpy(bytes + 2 * at, &rounded, 2);
      }
      ORTSMITH_ROLLED for (Index next = 0; next < length && length >= kLanes; next += kLanes) {
        const Index at = Least(next, length - kLanes);
        const Halves halves = __builtin_convertvector((Integers)(Load(x + at) * factor + kRounder), Halves);
        __builtin_memcpy(bytes + 2 * at, &halves, sizeof halves);
      }
    }
  }
  ORTSMITH_UNROLLED for (Index extra = 0; extra < kTileRows; ++extra) rows[count + extra] = rows[count - 1];
}
