// One register of floats.
typedef float Vector __attribute__((vector_size(4 * kLanes)));
typedef int32_t Integers __attribute__((vector_size(4 * kLanes)));

ORTSMITH_INLINE Vector Splat(float value) { return value - Vector{}; }

ORTSMITH_INLINE Vector Load(const float* from) {
  Vector value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

ORTSMITH_INLINE void Store(float* to, Vector value) { __builtin_memcpy(to, &value, sizeof value); }

// For runs that are too short to pay for a call of memcpy.
ORTSMITH_INLINE void Copy(float* to, const float* from, Index count) {
  if (count >= kLanes) {
    ORTSMITH_ROLLED for (Index at = 0; at < count - kLanes; at += kLanes) Store(to + at, Load(from + at));
    return Store(to + count - kLanes, Load(from + count - kLanes));
  }
  ORTSMITH_UNROLLED for (int part = kLanes / 2; part; part /= 2) {
    if (count & part) __builtin_memcpy(to, from, 4 * part), to += part, from += part;
  }
}

// Both give `x` if either is NaN.
ORTSMITH_INLINE Vector AtLeast(Vector x, Vector low) { return x < low ? low : x; }
ORTSMITH_INLINE Vector AtMost(Vector x, Vector high) { return high < x ? high : x; }
ORTSMITH_INLINE Vector Clip(Vector x, float low, float high) { return AtMost(AtLeast(x, Splat(low)), Splat(high)); }

template <int kCount>
ORTSMITH_INLINE void Activate(Vector (&sums)[kCount], const Activation& it) {
  if (it.slope != 0) {
    ORTSMITH_UNROLLED for (int i = 0; i < kCount; ++i) {
      sums[i] = sums[i] * Clip(sums[i] * it.slope + it.offset, it.low, it.high) + it.shift;
    }
  } else {
    ORTSMITH_UNROLLED for (int i = 0; i < kCount; ++i) sums[i] = Clip(sums[i], it.low, it.high);
  }
}

ORTSMITH_INLINE float Total(Vector value) {
  float quarters[4] = {};
  ORTSMITH_UNROLLED for (int lane = 0; lane < kLanes; ++lane) quarters[lane % 4] += value[lane];
  return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}
