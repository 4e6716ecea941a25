// One register of floats.
typedef float Vector __attribute__((vector_size(4 * kLanes)));
typedef int32_t Integers __attribute__((vector_size(4 * kLanes)));

// Few x86-64 processors need the narrowest loops, so those are kept small.
#ifdef __x86_64__
constexpr bool kIsFallback = kLanes == 4;
#else
constexpr bool kIsFallback = false;
#endif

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

// For x <= 0. What is too small to matter beside 1 is zero, since subnormal products are slow.
ORTSMITH_INLINE Vector Exponential(Vector x) {
  constexpr float kRounder = 0x1.8p23f, kLog2e = 1.44269504f, kLn2High = 0.693359375f, kLn2Low = -2.12194440e-4f;
  const Vector shifted = x * kLog2e + kRounder, whole = shifted - kRounder,
               rest = x - whole * kLn2High - whole * kLn2Low;
  constexpr float kTaylor[] = {1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1, 1};
  Vector sum = Splat(1.f / 720);
  ORTSMITH_UNROLLED for (const float term : kTaylor) sum = sum * rest + term;
  return x < -69 ? Vector{} : sum * (Vector)(((Integers)shifted << 23) + (Integers)Splat(1));
}

ORTSMITH_INLINE Vector Root(Vector x) {
  ORTSMITH_UNROLLED for (int lane = 0; lane < kLanes; ++lane) x[lane] = ORTSMITH_ROOT(x[lane]);
  return x;
}
