// The arithmetic of the `ortsmith` operators. It knows nothing of ONNX Runtime, and trusts the sizes that it is given.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ortsmith {

using Index = std::ptrdiff_t;

constexpr Index Least(Index a, Index b) { return a < b ? a : b; }
constexpr Index Most(Index a, Index b) { return a < b ? b : a; }
constexpr Index Parts(Index whole, Index part) { return (whole + part - 1) / part; }
constexpr Index RoundUp(Index value, Index unit) { return Parts(value, unit) * unit; }

// What the runtime lends to one run of one node.
struct Host {
  Index threads;
  void* context;

  // For work that is already spread over the threads.
  Host Alone() const { return {1, context}; }
};
// Aligned to 64 bytes, and freed when the node ends. Only the node's own thread may call it.
float* Borrow(Host host, Index floats);
void RunTasks(Host host, Index tasks, void (*task)(const void*, Index), const void* argument);

// `work` is in multiply-adds. Waking a thread costs as much as some ten thousand.
inline Index TasksFor(Host host, Index items, Index work) {
  constexpr Index kWorthATask = 60000, kWorthBalancing = 1 << 24;
  const Index each = host.threads > 1 && work / host.threads > kWorthBalancing ? 2 : 1;
  return Most(1, Least(Least(host.threads * each, items), work / kWorthATask));
}

// Calls `body(begin, end, task)` on equal parts of `items`.
template <class Body>
void Spread(Host host, Index items, Index tasks, const Body& body) {
  const auto part = [&](Index task) {
    const Index each = items / tasks, rest = items % tasks, begin = task * each + Least(task, rest);
    body(begin, begin + each + (task < rest), task);
  };
  RunTasks(host, tasks, [](const void* it, Index task) { (*static_cast<decltype(&part)>(it))(task); }, &part);
}

typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));

inline void CopyRun(float* to, const float* from, Index count) {
  if (count > 3) return void(__builtin_memcpy(to, from, 4 * count));
  to[0] = from[0], to[count / 2] = from[count / 2], to[count - 1] = from[count - 1];
}

// A tensor that is read in another order, or repeated. Its innermost axis is first.
struct View {
  static constexpr int kAxes = 8;
  const float* data;
  int rank;
  Index size[kAxes], step[kAxes];
};
void Rearrange(Host host, const View& view, float* output);
// output[row * output_step + column] = input[row * row_step + column * column_step]
void CopyMatrix(const float* input, Index row_step, Index column_step, Index rows, Index columns, float* output,
                Index output_step);

// Element-wise steps. models/fused/program.py writes them, and has the same numbers.
enum Code {
  kAffine,
  kClip,
  kGate,
  kOver,
  kUnder,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMinimum,
  kMaximum,
  kLeaky,
  kPrelu,
  kAbsolute,
  kGelu,
  kRoot,
  kSigmoid,
  kTanh,
  kErf,
  kExp,
  kCodes
};
constexpr int kSlots = 6, kOperands = 8;
struct Instruction {
  // A source is a slot, or kSlots plus the number of an operand. The last instruction writes the output.
  int code, slot, left, right;
  float constant[4];
};
struct Program {
  const Instruction* instructions;
  int length, operand_count;
  // One without data is the output, as the node's own arithmetic has left it.
  View operands[kOperands];
};
// `output` points at element `begin`.
void Run(const Program& program, Index begin, Index count, float* output);
void Map(Host host, const Program& program, Index count, float* output);
// For kSigmoid and the codes after it.
void Transcendental(int code, const float* input, float* output, Index count);

// Applied while a sum is in a register: clip(x), or x * clip(slope * x + offset) + shift if it has a slope.
struct Activation {
  float low = -__builtin_inff(), high = __builtin_inff(), slope = 0, offset = 0, shift = 0;
};

// Weights are in panels of this many columns, each row after row. The last may be narrower, and kPanel floats follow.
constexpr Index kPanel = 16;
constexpr Index PackedSize(Index depth, Index columns) { return RoundUp(depth * columns, kPanel) + kPanel; }

struct Span {
  Index begin, end;
};
struct Product;
// The same arithmetic in 16-bit integers, with a scale for each row of the input and each column of the weights.
struct Narrowing {
  void (*weights)(const float* packed, Index depth, Index columns, float* narrowed);
  void (*multiply)(const Product& product, Span rows, Span columns);
};
// Null on a processor where that is no faster.
const Narrowing* NarrowKernels();
constexpr Index NarrowSize(Index depth, Index columns) { return RoundUp(columns, kPanel) * (Parts(depth, 2) + 1); }

// Two nested loops over addresses.
struct Grid {
  Index count[2], step[2];
};
struct Product {
  const float* input;
  Index rows;
  Grid places;  // where the rows of one image start
  Index image_step;
  Grid taps;  // where each run of `length` inputs lies, from the start of its row
  Index length;
  const float* weights;
  const float* bias;  // null, or readable to a whole panel
  Index columns;
  float* output;
  Index output_step;
  Activation activation;
  const Program* program;
  const float* next_weights;   // to fetch meanwhile
  const Narrowing* narrowing;  // if the weights have been narrowed

  static Product Plain(const float* input, Index rows, Index step, Index depth, const float* weights, Index columns,
                       float* output, Index output_step) {
    return {input,
            rows,
            {{1, rows}, {0, step}},
            0,
            {{1, 1}, {0, 0}},
            depth,
            weights,
            nullptr,
            columns,
            output,
            output_step,
            {},
            nullptr,
            nullptr,
            nullptr};
  }
};
void Multiply(Host host, const Product& product);

// A window that slides over images whose channels are last. Height comes before width.
struct Window {
  Index batch, channels, input[2], output[2], kernel[2], stride[2], dilation[2], before[2];

  Index Pixels() const { return batch * output[0] * output[1]; }
  Index Taps() const { return kernel[0] * kernel[1]; }
};
struct Convolution {
  Window window;
  Index groups, filters;
  const float *input, *weights, *bias;
  float* output;
  Activation activation;
  const Program* program;
  const Narrowing* narrowing;
};
// Each group's weights are packed, with a row for each tap and channel.
void Convolve(Host host, const Convolution& convolution);
// The weights have a row for each tap, and are not packed. It takes four channels or more.
void ConvolveDepthwise(Host host, const Convolution& convolution);
// Winograd's method comes in a small and a large scheme. It takes a stride of 1, odd kernels, and a panel or more of
// channels and of filters.
struct Points {
  Index along[2];

  Index Count() const { return along[0] * along[1]; }
};
constexpr int kSchemes = 2;
Points PointsOf(const Window& window, int scheme);
// kSchemes if a direct convolution is faster.
int BestScheme(const Convolution& convolution);
// The floats that one point's weights take.
inline Index PointSize(const Convolution& it) {
  return (it.narrowing ? NarrowSize : PackedSize)(it.window.channels, it.filters);
}
void TransformWeights(Host host, Points points, const Convolution& convolution, float* transformed);
void ConvolveWinograd(Host host, Points points, const Convolution& convolution);

enum Pooling { kLargest, kMeanInside, kMeanWithPadding, kSum };
void Pool(Host host, const Window& window, Pooling pooling, const float* input, float* output, const Program& program);
// Each pixel's channels are dealt out to `stride` pixels, of which the first `before` are cut off.
void Enlarge(Host host, const Window& window, const float* input, float* output, const Program& program);

enum Origin { kCorner, kCenter, kCenterUnlessSingle, kBothCorners };
enum Sampling { kLinear, kFloor, kCeiling, kTiesDown, kTiesUp };
struct Resizing {
  Index batch, channels, input[2], output[2];
  float scale[2];
  Origin origin;
  Sampling sampling;
};
void Resize(Host host, const Resizing& resizing, const float* input, float* output, const Program& program);

// Row `index - first` of a table for each index, or zeros if there is no such row.
struct Table {
  Index rows, columns, first;
  const float* data;
};
void LookUp(Host host, const Table& table, const int32_t* indices, Index count, float* output, const Program& program);

struct Normalization {
  Index rows, columns;
  const float *input, *scale, *bias;
  float epsilon;
  bool centers;
  float* output;
};
void Normalize(Host host, const Normalization& normalization, const Program& program);

// softmax(program(query * key)) * value, for a batch of matrices.
struct Matrices {
  View starts;
  Index row_step, column_step;
};
struct Attention {
  Index batch, rows, depth, keys, columns;
  Matrices query, key, value, output;  // the columns of the first and the last are adjacent
  float* shares;                       // null, or for the softmax's own result
  const Narrowing* narrowing;
};
void Attend(Host host, const Attention& attention, const Program& program);

// The offset of a view's element.
inline Index Locate(const View& view, Index element, int first_axis = 0) {
  Index offset = 0;
  for (int axis = first_axis; axis < view.rank && element; element /= view.size[axis++]) {
    offset += element % view.size[axis] * view.step[axis];
  }
  return offset;
}

}  // namespace ortsmith
