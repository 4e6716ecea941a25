// One output line of a depthwise convolution. Each input is loaded once for all the kTaps sums that it is in.
constexpr int kPixels = 8;

// With one tap, it serves any width, stride and dilation.
template <int kTaps, int kStride>
static __attribute__((noinline)) void SlideTaps(const Line& line) {
  const Convolution& it = *line.convolution;
  const Window& window = it.window;
  const Index channels = window.channels, width = window.kernel[1], passes = kTaps > 1 ? 1 : width;
  const Index step = kTaps > 1 ? channels : window.stride[1] * channels;
  const Index inside = window.input[1] * channels, line_step = window.dilation[0] * inside;
  for (Index x = 0; x < window.output[1]; x += kPixels) {
    const Index first = (x * window.stride[1] - window.before[1]) * channels, kept = window.output[1] - x;
    ORTSMITH_ROLLED for (Index next = 0; next < channels; next += kLanes) {
      const Index channel = Least(next, channels - kLanes);
      Vector sums[kPixels];
      ORTSMITH_UNROLLED for (int pixel = 0; pixel < kPixels; ++pixel) sums[pixel] = Load(it.bias + channel);
      const float *input = line.input + channel, *weights = line.weights + channel;
      ORTSMITH_ROLLED for (Index y = 0; y < line.height; ++y, input += line_step) {
        ORTSMITH_ROLLED for (Index pass = 0; pass < passes; ++pass) {
          Vector factors[kTaps];
          ORTSMITH_UNROLLED for (int tap = 0; tap < kTaps; ++tap, weights += channels) factors[tap] = Load(weights);
          Index at = first + pass * window.dilation[1] * channels;
          __asm__ volatile("" : "+r"(at));  // or every offset is computed once, and kept on the stack
          ORTSMITH_UNROLLED for (int column = 0; column < (kPixels - 1) * kStride + kTaps; ++column, at += step) {
            if (__builtin_expect(size_t(at) >= size_t(inside), 0)) continue;
            const Vector value = Load(input + at);
            ORTSMITH_UNROLLED for (int pixel = 0; pixel < kPixels; ++pixel) {
              const int tap = column - pixel * kStride;
              if (tap >= 0 && tap < kTaps) sums[pixel] += value * factors[tap];
            }
          }
        }
      }
      Activate(sums, it.activation);
      float* output = line.output + x * channels + channel;
      ORTSMITH_UNROLLED for (int pixel = 0; pixel < kPixels; ++pixel, output += channels) {
        if (pixel < kept) Store(output, sums[pixel]);
      }
    }
  }
}

static void Slide(const Line& line) {
  const Window& window = line.convolution->window;
  const Index taps = !kIsFallback && window.dilation[1] == 1 && window.stride[1] <= 2 ? window.kernel[1] : 1;
  if (taps == 3) return window.stride[1] == 1 ? SlideTaps<3, 1>(line) : SlideTaps<3, 2>(line);
  if (taps == 5) return window.stride[1] == 1 ? SlideTaps<5, 1>(line) : SlideTaps<5, 2>(line);
  SlideTaps<1, 1>(line);
}
