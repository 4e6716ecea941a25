// The transforms along one axis, for `count` channels at once. The last vector overlaps the one before it.
template <int kPoints>
ORTSMITH_INLINE void TransformInputs(const float* const* inputs, float* output, Index step, Index count) {
  constexpr Scheme kScheme(kPoints);
  constexpr int kPairs = kPoints / 2 - 1;
  const float* from[kPoints];
  ORTSMITH_UNROLLED for (int i = 0; i < kPoints; ++i) from[i] = inputs[i];
  ORTSMITH_ROLLED for (Index next = 0; next < count; next += kLanes) {
    const Index at = Least(next, count - kLanes);
    Vector x[kPoints];
    ORTSMITH_UNROLLED for (int i = 0; i < kPoints; ++i) x[i] = Load(from[i] + at);
    Vector first = x[kPoints - 2], last = x[kPoints - 1];
    ORTSMITH_UNROLLED for (int i = 0; i < kPairs; ++i) {
      first += x[2 * i] * kScheme.all[i], last += x[2 * i + 1] * kScheme.all[i];
    }
    float* to = output + at;
    Store(to, first);
    ORTSMITH_UNROLLED for (int pair = 0; pair < kPairs; ++pair) {
      Vector even = x[kPoints - 2], odd = x[kPoints - 3];
      ORTSMITH_UNROLLED for (int i = 0; i + 1 < kPairs; ++i) {
        even += x[2 * i + 2] * kScheme.others[pair][i], odd += x[2 * i + 1] * kScheme.others[pair][i];
      }
      Store(to += step, even + odd * kScheme.point[pair]);
      Store(to += step, even - odd * kScheme.point[pair]);
    }
    Store(to + step, last);
  }
}

// Only the first `kept` of a tile's `size` results are stored. With a `bias`, they are final.
template <int kPoints>
ORTSMITH_INLINE void TransformSums(const Sums& it) {
  constexpr Scheme kScheme(kPoints);
  constexpr int kMost = kPoints - 2;
  const Sums own = it;
  ORTSMITH_ROLLED for (Index next = 0; next < own.count; next += kLanes) {
    const Index at = Least(next, own.count - kLanes);
    const float* from = own.input + at;
    Vector y[kMost];
    ORTSMITH_UNROLLED for (int i = 0; i < kMost; ++i) y[i] = own.bias ? Load(own.bias + at) : Vector{};
    y[0] += Load(from);
    ORTSMITH_UNROLLED for (int pair = 0; pair < kMost / 2; ++pair) {
      const Vector plus = Load(from += own.input_step), minus = Load(from += own.input_step);
      const Vector parts[2] = {plus + minus, plus - minus};
      ORTSMITH_UNROLLED for (int i = 0; i < kMost; ++i) y[i] += parts[i % 2] * kScheme.power[pair][i];
    }
    const Vector last = Load(from + own.input_step);
    ORTSMITH_UNROLLED for (int i = 1; i < kMost; i += 2) {
      if (i + 1 == own.size) y[i] += last;
    }
    if (own.bias) Activate(y, *own.activation);
    ORTSMITH_UNROLLED for (int i = 0; i < kMost; ++i) {
      if (i < own.kept) Store(own.output + i * own.output_step + at, y[i]);
    }
  }
}

static void Forward(Index points, const float* const* inputs, float* output, Index step, Index count) {
  if (points == 4) return TransformInputs<4>(inputs, output, step, count);
  points == 6 ? TransformInputs<6>(inputs, output, step, count) : TransformInputs<8>(inputs, output, step, count);
}

static void Backward(Index points, const Sums& it) {
  points == 4 ? TransformSums<4>(it) : points == 6 ? TransformSums<6>(it) : TransformSums<8>(it);
}

// A weighted sum of `taps` runs of `count` floats, which are a vector or more.
static void Mix(const float* runs, const float* factors, Index taps, Index count, float* output) {
  ORTSMITH_ROLLED for (Index next = 0; next < count; next += kLanes) {
    const Index at = Least(next, count - kLanes);
    Vector sum = {};
    ORTSMITH_ROLLED for (Index tap = 0; tap < taps; ++tap) sum += Load(runs + tap * count + at) * factors[tap];
    Store(output + at, sum);
  }
}
