// Normalizations of one row.

// The sum of x - center, or of its squares.
template <bool kSquares>
ORTSMITH_INLINE float Moment(const float* x, Index count, float center) {
  Vector sums[4] = {};
  Index at = 0;
  ORTSMITH_ROLLED for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
    ORTSMITH_UNROLLED for (int v = 0; v < 4; ++v) {
      const Vector value = Load(x + at + v * kLanes) - center;
      sums[v] += kSquares ? value * value : value;
    }
  }
  float total = Total((sums[0] + sums[1]) + (sums[2] + sums[3]));
  ORTSMITH_ROLLED for (; at < count; ++at) total += kSquares ? (x[at] - center) * (x[at] - center) : x[at] - center;
  return total;
}

// It has a vector's columns or more.
static void NormalizeRow(const Normalization& it, Index row) {
  const Index count = it.columns;
  const float *x = it.input + row * count, *scale = it.scale, *bias = it.bias;
  float* output = it.output + row * count;
  const float mean = it.centers ? Moment<false>(x, count, 0) / float(count) : 0;
  const float factor = 1 / __builtin_sqrtf(Moment<true>(x, count, mean) / float(count) + it.epsilon);
  ORTSMITH_ROLLED for (Index next = 0; next < count; next += kLanes) {
    const Index at = Least(next, count - kLanes);
    Store(output + at, (Load(x + at) - mean) * factor * Load(scale + at) + Load(bias + at));
  }
}

// Leaves the division to the caller, who has fewer elements to divide. The row has room for two whole vectors.
static float ExponentiateRow(float* x, Index count) {
  const Index end = RoundUp(count, 2 * kLanes);
  ORTSMITH_ROLLED for (Index at = count; at < end; ++at) x[at] = -__builtin_inff();
  Vector most[2] = {Load(x), Load(x + kLanes)}, sums[2] = {};
  ORTSMITH_ROLLED for (Index at = 0; at < end; at += 2 * kLanes) {
    ORTSMITH_UNROLLED for (int v = 0; v < 2; ++v) most[v] = AtLeast(most[v], Load(x + at + v * kLanes));
  }
  most[0] = AtLeast(most[0], most[1]);
  float largest = most[0][0];
  ORTSMITH_UNROLLED for (int lane = 1; lane < kLanes; ++lane) largest =
      largest < most[0][lane] ? most[0][lane] : largest;
  ORTSMITH_ROLLED for (Index at = 0; at < end; at += 2 * kLanes) {
    ORTSMITH_UNROLLED for (int v = 0; v < 2; ++v) {
      const Vector value = Exponential(Load(x + at + v * kLanes) - largest);
      Store(x + at + v * kLanes, value), sums[v] += value;
    }
  }
  return Total(sums[0] + sums[1]);
}

static void ScaleRow(const float* x, float factor, float* output, Index count) {
  Index at = 0;
  ORTSMITH_ROLLED for (; at + kLanes <= count; at += kLanes) Store(output + at, Load(x + at) * factor);
  ORTSMITH_ROLLED for (; at < count; ++at) output[at] = x[at] * factor;
}
