// The loops of element-wise steps.
ORTSMITH_INLINE Vector Absolute(Vector x) { return (Vector)((Integers)x & 0x7fffffff); }

// With the normal distribution's tail by Abramowitz and Stegun's formula 26.2.17, which is within 7.5e-8.
ORTSMITH_INLINE Vector Gelu(Vector x) {
  constexpr float kDensity = 0.398942280f, kTerms[] = {-1.821255978f, 1.781477937f, -0.356563782f, 0.319381530f};
  const Vector t = 1 / (Absolute(x) * 0.2316419f + 1);
  Vector sum = Splat(1.330274429f * kDensity);
  ORTSMITH_UNROLLED for (const float term : kTerms) sum = sum * t + term * kDensity;
  const Vector tail = sum * t * Exponential(x * x * -0.5f);
  return x * (x < 0 ? tail : 1 - tail);
}

template <int kCode>
ORTSMITH_INLINE Vector Step(Vector x, Vector y, const float (&constant)[4]) {
  switch (kCode) {
    case kAffine: return x * constant[0] + constant[1];
    case kClip: return Clip(x, constant[0], constant[1]);
    case kGate: return x * Clip(x * constant[2] + constant[3], constant[0], constant[1]);
    case kOver: return x / constant[0];
    case kUnder: return constant[0] / x;
    case kAdd: return x + y;
    case kSubtract: return x - y;
    case kMultiply: return x * y;
    case kDivide: return x / y;
    case kMinimum: return y != y ? y : AtMost(x, y);
    case kMaximum: return y != y ? y : AtLeast(x, y);
    case kLeaky: return x >= 0 ? x : x * constant[0];
    case kPrelu: return x > 0 ? x : x * y;
    case kAbsolute: return Absolute(x);
    case kGelu: return Gelu(x);
    default: return Root(x);
  }
}

template <int kCode>
ORTSMITH_INLINE void Steps(const Instruction& it, const float* x, const float* y, float* output, Index count) {
  const float constant[4] = {it.constant[0], it.constant[1], it.constant[2], it.constant[3]};
  ORTSMITH_ROLLED for (Index at = 0; at < count; at += 2 * kLanes) {
    const Vector first = Step<kCode>(Load(x + at), Load(y + at), constant);
    Store(output + at + kLanes, Step<kCode>(Load(x + at + kLanes), Load(y + at + kLanes), constant));
    Store(output + at, first);
  }
}

// `count` is a multiple of two vectors.
template <int kCode = 0>
ORTSMITH_INLINE void Execute(const Instruction& it, const float* x, const float* y, float* output, Index count) {
  if constexpr (kCode == kSigmoid) {
    Transcendental(it.code, x, output, count);
  } else if (it.code == kCode) {
    Steps<kCode>(it, x, y, output, count);
  } else {
    Execute<kCode + 1>(it, x, y, output, count);
  }
}

// Writes out elements of a view whose innermost step is 0 or 1, and may write up to a vector more.
static __attribute__((noinline)) void Expand(const View& view, Index begin, Index count, float* output) {
  const Index width = view.size[0], height = view.rank > 1 ? view.size[1] : 1,
              line_step = view.rank > 1 ? view.step[1] : 0;
  const bool repeats = !view.step[0];
  for (Index line = begin / width, x = begin % width; count > 0;) {
    const float* start = view.data + Locate(view, line, 1);
    ORTSMITH_ROLLED for (Index left = height - line % height; left && count > 0;
                         --left, ++line, start += line_step, x = 0) {
      const Index run = Least(width - x, count);
      if (repeats) {
        const Vector value = Splat(*start);
        ORTSMITH_ROLLED for (Index at = 0; at < run; at += kLanes) Store(output + at, value);
      } else {
        Copy(output, start + x, run);
      }
      output += run, count -= run;
    }
  }
}

static void RunChunks(const Program& program, Index begin, Index count, float* output) {
  constexpr Index kPair = 2 * kLanes, kChunk = 512, kRoom = 3 * kChunk;
  alignas(64) float buffers[kSlots][kChunk + 16], expanded[kOperands][kRoom + 16];
  // Where one row repeats, a buffer that is a row longer than a chunk serves every chunk.
  bool is_periodic[kOperands];
  ORTSMITH_ROLLED for (int number = 0; number < program.operand_count; ++number) {
    const View& view = program.operands[number];
    is_periodic[number] =
        view.data && view.rank == 2 && !view.step[1] && view.size[0] + kChunk <= Least(kRoom, count / 2);
    if (is_periodic[number]) Expand(view, 0, view.size[0] + kChunk, expanded[number]);
  }
  const float* sources[kSlots + kOperands];
  ORTSMITH_UNROLLED for (int slot = 0; slot < kSlots; ++slot) sources[slot] = buffers[slot];
  while (count) {
    // What is less than a pair goes through the buffers, so that nothing is touched beyond a tensor's end.
    const bool is_rest = count < kPair;
    const Index taken = is_rest ? count : Least(count / kPair * kPair, kChunk);
    ORTSMITH_ROLLED for (int number = 0; number < program.operand_count; ++number) {
      const View& view = program.operands[number];
      const float* adjacent = !view.data ? output : view.rank == 1 && view.step[0] ? view.data + begin : nullptr;
      float* buffer = expanded[number];
      if (is_periodic[number]) {
        sources[kSlots + number] = buffer + begin % view.size[0];
        continue;
      }
      sources[kSlots + number] = adjacent && !is_rest ? adjacent : buffer;
      if (is_rest) Store(buffer, Splat(1)), Store(buffer + kLanes, Splat(1));
      if (!adjacent) {
        Expand(view, begin, taken, buffer);
      } else if (is_rest) {
        Copy(buffer, adjacent, taken);
      }
    }
    ORTSMITH_ROLLED for (int number = 0; number < program.length; ++number) {
      const Instruction& it = program.instructions[number];
      float* result = number + 1 < program.length ? buffers[it.slot] : is_rest ? buffers[0] : output;
      Execute(it, sources[it.left], sources[it.right], result, is_rest ? kPair : taken);
    }
    if (is_rest) Copy(output, buffers[0], taken);
    begin += taken, count -= taken, output += taken;
  }
}
