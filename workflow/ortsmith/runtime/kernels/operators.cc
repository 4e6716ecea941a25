// The `ortsmith` operators as ONNX Runtime's kernels: attributes, shapes and checks. docs/kernels.md defines them.
#include <algorithm>
#include <cmath>
#include <functional>
#include <mutex>
#include <vector>

#include "core/framework/kernel_registry.h"
#include "core/framework/op_kernel.h"
#include "core/mlas/inc/mlas.h"
#include "core/platform/threadpool.h"
#include "core/providers/cpu/tensor/reshape_helper.h"
#include "forest.h"
#include "kernels.h"

namespace ortsmith {

using onnxruntime::OpKernelContext;
using onnxruntime::OpKernelInfo;
using onnxruntime::Status;
using onnxruntime::Tensor;
using onnxruntime::concurrency::ThreadPool;
using Dims = onnxruntime::TensorShapeVector;
using Sizes = gsl::span<const int64_t>;

namespace {

using Buffer = onnxruntime::IAllocatorUniquePtr<float>;

// One run of one node.
struct Call {
  OpKernelContext& context;
  std::vector<Buffer> borrowed;

  Host host() { return {ThreadPool::DegreeOfParallelism(context.GetOperatorThreadPool()), this}; }
  const Tensor& Input(int number) const { return *context.Input<Tensor>(number); }
  const float* Data(int number) const { return Input(number).Data<float>(); }
  Sizes Shape(int number) const { return Input(number).Shape().GetDims(); }
  int64_t Size(int number) const { return Input(number).Shape().Size(); }
};

Status Misfit() {
  return Status(onnxruntime::common::ONNXRUNTIME, onnxruntime::common::INVALID_ARGUMENT,
                "the shapes of its inputs do not fit");
}

// Skips less than a panel.
float* Aligned(float* start) { return start + -(reinterpret_cast<uintptr_t>(start) / 4) % kPanel; }

Index Count(Sizes sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return Index(count);
}

Dims Integers(const OpKernelInfo& info, const char* name) {
  Sizes found;
  return info.GetAttrsAsSpan<int64_t>(name, found).IsOK() ? Dims(found.begin(), found.end()) : Dims();
}

Index Integer(const OpKernelInfo& info, const char* name) {
  const Dims found = Integers(info, name);
  return found.empty() ? 0 : Index(found[0]);
}

std::vector<float> Floats(const OpKernelInfo& info, const char* name) { return info.GetAttrsOrDefault<float>(name); }

bool Broadcast(Dims& shape, Sizes other) {
  if (shape.size() < other.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
  auto size = shape.end() - other.size();
  for (const int64_t its : other) {
    if (*size == 1) *size = its;
    if (*size++ != its && its != 1) return false;
  }
  return true;
}

// Sizes and steps of a tensor's axes, in the order that an operator counts them.
struct Strided {
  Dims sizes, steps;

  // `axes` names the stored axis for each. Without any, they are in order.
  bool Set(Sizes stored, Sizes axes = {}) {
    if (!axes.empty() && axes.size() != stored.size()) return false;
    for (size_t number = 0; number < stored.size(); ++number) {
      const size_t axis = axes.empty() ? number : size_t(axes[number]);
      if (axis >= stored.size()) return false;
      sizes.push_back(stored[axis]);
      steps.push_back(stored[axis] == 1 ? 0 : Count(stored.subspan(axis + 1)));
    }
    return true;
  }

  // Repeated to `shape`, without its last `skipped` axes. Neighbours that run on evenly become one axis.
  bool Look(const float* data, Sizes shape, View& view, size_t skipped = 0) const {
    view.data = data, view.rank = 0;
    for (size_t back = skipped + 1; back <= shape.size(); ++back) {
      const Index size = Index(shape[shape.size() - back]),
                  step = back <= steps.size() ? Index(steps[steps.size() - back]) : 0;
      if (size == 1) continue;
      if (view.rank && step == view.step[view.rank - 1] * view.size[view.rank - 1]) {
        view.size[view.rank - 1] *= size;
      } else if (view.rank == View::kAxes) {
        return false;
      } else {
        view.size[view.rank] = size, view.step[view.rank++] = step;
      }
    }
    if (!view.rank) view.rank = 1, view.size[0] = view.step[0] = 1;
    return true;
  }
};

// Weights in another form, which the first run that needs them makes.
class Derived {
 public:
  const float* Get(Index floats, const std::function<void(float*)>& fill) const {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!data_) {
      std::unique_ptr<float[]> made(new float[floats + kPanel]);
      fill(Aligned(made.get()));
      data_ = std::move(made);
    }
    return Aligned(data_.get());
  }

  // Packed weights as they are, or narrowed.
  const float* For(const Narrowing* narrowing, const float* packed, Index depth, Index columns) const {
    if (!narrowing) return packed;
    return Get(NarrowSize(depth, columns),
               [&](float* narrowed) { narrowing->weights(packed, depth, columns, narrowed); });
  }

  // A weight as it is, or widened from float16.
  const float* Floats(const Tensor& weight) const {
    if (weight.IsDataType<float>()) return weight.Data<float>();
    const auto halves = weight.DataAsSpan<onnxruntime::MLFloat16>();
    return Get(Index(halves.size()), [&](float* floats) {
      for (const auto half : halves) *floats++ = half.ToFloat();
    });
  }

 private:
  mutable std::mutex mutex_;
  mutable std::unique_ptr<float[]> data_;
};

// An operator whose own result, and its inputs from `first_operand` on, go through element-wise steps.
class Fused : public onnxruntime::OpKernel {
 public:
  Fused(const OpKernelInfo& info, int first_operand) : OpKernel(info), first_operand_(first_operand) {
    const Dims numbers = Integers(info, "program");
    const std::vector<float> constants = Floats(info, "constants"), activation = Floats(info, "activation");
    operands_ = int(info.GetInputCount()) - first_operand + (first_operand > 0);
    is_valid_ =
        numbers.size() % 4 == 0 && constants.size() == numbers.size() && operands_ > 0 && operands_ <= kOperands;
    for (size_t at = 0; is_valid_ && at < numbers.size(); at += 4) {
      const int64_t* it = &numbers[at];
      const uint64_t sources = kSlots + operands_;
      is_valid_ = uint64_t(it[0]) < kCodes && uint64_t(it[1]) < kSlots && uint64_t(it[2]) < sources &&
                  uint64_t(it[3]) < sources;
      instructions_.push_back({int(it[0]), int(it[1]), int(it[2]), int(it[3]), {}});
      std::copy_n(&constants[at], 4, instructions_.back().constant);
    }
    if (activation.size() == 5)
      activation_ = {activation[0], activation[1], activation[2], activation[3], activation[4]};
  }

  Status Compute(OpKernelContext* context) const final {
    Call call{*context, {}};
    return is_valid_ && Apply(call) ? Status::OK() : Misfit();
  }

  const Narrowing* narrowing = nullptr;

 protected:
  // False if the shapes do not fit.
  virtual bool Apply(Call& call) const = 0;

  // `shape` grows to that of the steps' result.
  bool Prepare(const Call& call, Dims& shape, Program& program) const {
    const int own = first_operand_ > 0;
    program.instructions = instructions_.data(), program.length = int(instructions_.size());
    program.operand_count = operands_, program.operands[0].data = nullptr;
    for (int number = own; number < operands_; ++number) {
      if (!Broadcast(shape, call.Shape(first_operand_ + number - own))) return false;
    }
    const Index count = Count(shape);
    for (int number = own; number < operands_; ++number) {
      const int input = first_operand_ + number - own;
      View& view = program.operands[number];
      if (call.Size(input) == count) {
        view.data = call.Data(input), view.rank = 1, view.size[0] = count, view.step[0] = 1;
      } else if (Strided its; !its.Set(call.Shape(input)) || !its.Look(call.Data(input), shape, view)) {
        return false;
      }
    }
    return true;
  }

  // Calls `compute(output, program)` for a result of that shape, unless it is empty.
  bool Produce(Call& call, const Dims& own, const std::function<void(float*, const Program&)>& compute) const {
    Dims shape = own;
    Program program;
    if (!Prepare(call, shape, program)) return false;
    float* output = call.context.Output(0, shape)->MutableData<float>();
    const Index count = Count(shape);
    if (count && count == Count(own)) {
      compute(output, program);
    } else if (count) {
      float* smaller = Borrow(call.host(), Count(own));
      compute(smaller, Program{});
      if (Strided its; !its.Set(own) || !its.Look(smaller, shape, program.operands[0])) return false;
      Map(call.host(), program, count, output);
    }
    return true;
  }

  Activation activation_;
  bool is_valid_;

 private:
  int first_operand_, operands_;
  std::vector<Instruction> instructions_;
};

struct MapKernel final : Fused {
  explicit MapKernel(const OpKernelInfo& info) : Fused(info, 0) {}

  bool Apply(Call& call) const override {
    Dims shape;
    Program program;
    if (!Prepare(call, shape, program)) return false;
    Map(call.host(), program, Count(shape), call.context.Output(0, shape)->MutableData<float>());
    return true;
  }
};

struct MatMulKernel final : Fused {
  Index depth, columns;
  Derived widened, narrowed;

  explicit MatMulKernel(const OpKernelInfo& info)
      : Fused(info, 3), depth(Integer(info, "channels")), columns(Integer(info, "filters")) {
    is_valid_ &= depth > 0 && columns > 0;
  }

  bool Apply(Call& call) const override {
    Dims shape = call.Input(0).Shape().AsShapeVector();
    if (shape.empty() || shape.back() != depth) return false;
    if (call.Size(1) != PackedSize(depth, columns) || call.Size(2) < columns + kPanel) return false;
    shape.back() = columns;
    return Produce(call, shape, [&](float* output, const Program& program) {
      const float* weights = narrowed.For(narrowing, widened.Floats(call.Input(1)), depth, columns);
      Product product =
          Product::Plain(call.Data(0), Count(shape) / columns, depth, depth, weights, columns, output, columns);
      product.bias = call.Data(2), product.activation = activation_, product.program = &program;
      product.narrowing = narrowing;
      Multiply(call.host(), product);
    });
  }
};

// An operator on images whose channels are last. One of rank 3 has a height of 1.
struct Windowed : Fused {
  enum Padding { kGiven, kSameUpper, kSameLower };
  Dims kernel, strides, dilations, pads;
  Index padding;

  Windowed(const OpKernelInfo& info, int first_operand)
      : Fused(info, first_operand),
        kernel(Integers(info, "kernel")),
        strides(Integers(info, "strides")),
        dilations(Integers(info, "dilations")),
        pads(Integers(info, "pads")),
        padding(Integer(info, "padding")) {
    const size_t axes = kernel.size();
    is_valid_ &=
        (axes == 1 || axes == 2) && strides.size() == axes && dilations.size() == axes && pads.size() == 2 * axes;
    for (size_t axis = 0; is_valid_ && axis < axes; ++axis) {
      is_valid_ =
          kernel[axis] >= 0 && strides[axis] > 0 && dilations[axis] > 0 && pads[axis] >= 0 && pads[axes + axis] >= 0;
    }
  }

  virtual Index Extent(Index size, Index added, Index reach, Index stride) const {
    return (size + added - reach + stride) / stride;
  }

  // A kernel of 0 spans the whole axis.
  bool Place(const Call& call, Window& window, Dims& shape) const {
    const size_t axes = kernel.size();
    shape = call.Input(0).Shape().AsShapeVector();
    if (shape.size() != axes + 2) return false;
    window = {Index(shape[0]), Index(shape.back()), {1, 1}, {1, 1}, {1, 1}, {1, 1}, {1, 1}, {0, 0}};
    for (size_t number = 0; number < axes; ++number) {
      const size_t axis = number + 2 - axes;
      const Index size = window.input[axis] = Index(shape[number + 1]),
                  stride = window.stride[axis] = Index(strides[number]);
      window.kernel[axis] = kernel[number] ? Index(kernel[number]) : size,
      window.dilation[axis] = Index(dilations[number]);
      const Index reach = (window.kernel[axis] - 1) * window.dilation[axis] + 1;
      const Index added = padding ? Most(0, (Parts(size, stride) - 1) * stride + reach - size)
                                  : Index(pads[number] + pads[axes + number]);
      window.before[axis] = padding ? (added + (padding == kSameLower)) / 2 : Index(pads[number]);
      shape[number + 1] = window.output[axis] = Extent(size, added, reach, stride);
      if (window.output[axis] < 0) return false;
    }
    return true;
  }
};

struct Convolving : Windowed {
  Index channels, filters, groups;
  Derived widened;

  explicit Convolving(const OpKernelInfo& info)
      : Windowed(info, 3),
        channels(Integer(info, "channels")),
        filters(Integer(info, "filters")),
        groups(Integer(info, "groups")) {
    is_valid_ &= Least(Least(channels, filters), Least(groups, Count(kernel))) > 0 && channels % groups == 0 &&
                 filters % groups == 0;
  }

  Index Packed() const { return groups * PackedSize(Count(kernel) * channels / groups, filters / groups); }

  bool Slide(Call& call, Index weights, const std::function<void(Host, const Convolution&)>& convolve) const {
    Window window;
    Dims shape;
    if (!Place(call, window, shape) || window.channels != channels || call.Size(2) < filters + kPanel) return false;
    if (!window.output[0] || !window.output[1] || call.Size(1) != weights) return false;
    shape.back() = filters;
    return Produce(call, shape, [&](float* output, const Program& program) {
      const float* floats = widened.Floats(call.Input(1));
      convolve(call.host(),
               {window, groups, filters, call.Data(0), floats, call.Data(2), output, activation_, &program, narrowing});
    });
  }
};

struct ConvKernel : Convolving {
  Derived narrowed;

  using Convolving::Convolving;

  void Direct(Host host, Convolution it) const {
    if (groups > 1) it.narrowing = nullptr;
    it.weights = narrowed.For(it.narrowing, it.weights, it.window.Taps() * channels, filters);
    Convolve(host, it);
  }

  bool Apply(Call& call) const override {
    return Slide(call, Packed(), [this](Host host, const Convolution& it) { Direct(host, it); });
  }
};

struct DepthwiseConvKernel final : Convolving {
  using Convolving::Convolving;

  bool Apply(Call& call) const override {
    return channels >= 4 && filters == channels && Slide(call, Count(kernel) * channels, ConvolveDepthwise);
  }
};

// The best scheme depends on the size of the image.
struct WinogradConvKernel final : ConvKernel {
  Derived transformed[kSchemes];

  explicit WinogradConvKernel(const OpKernelInfo& info) : ConvKernel(info) {
    is_valid_ &= groups == 1 && Least(channels, filters) >= kPanel && Count(strides) == 1 && Count(kernel) > 1;
    for (const int64_t size : kernel) is_valid_ &= size % 2 && size <= (size == Count(kernel) ? 7 : 5);
  }

  bool Apply(Call& call) const override {
    return Slide(call, Packed(), [this](Host host, Convolution it) {
      const int scheme = BestScheme(it);
      if (scheme == kSchemes) return Direct(host, it);
      const Points points = PointsOf(it.window, scheme);
      const auto transform = [&](float* weights) { TransformWeights(host, points, it, weights); };
      it.weights = transformed[scheme].Get(points.Count() * PointSize(it), transform);
      ConvolveWinograd(host, points, it);
    });
  }
};

struct PoolKernel final : Windowed {
  Index pooling, flattens, ceils;

  explicit PoolKernel(const OpKernelInfo& info)
      : Windowed(info, 1),
        pooling(Integer(info, "pooling")),
        flattens(Integer(info, "flattens")),
        ceils(Integer(info, "ceils")) {
    is_valid_ &= size_t(pooling) <= kSum;
    is_valid_ &= !flattens || std::count(kernel.begin(), kernel.end(), 0) == Index(kernel.size());
  }

  // Like ONNX Runtime's, it gives one result for an image that is a little smaller than the kernel.
  Index Extent(Index size, Index added, Index reach, Index stride) const override {
    return ceils ? Windowed::Extent(size, added + stride - 1, reach, stride) : (size + added - reach) / stride + 1;
  }

  bool Apply(Call& call) const override {
    Window window;
    Dims shape;
    if (!Place(call, window, shape) || window.channels < 4) return false;
    if (pooling != kSum && !(window.input[0] && window.input[1])) return false;
    if (flattens) shape.erase(shape.begin() + 1, shape.end() - 1);
    return Produce(call, shape, [&](float* output, const Program& program) {
      Pool(call.host(), window, Pooling(pooling), call.Data(0), output, program);
    });
  }
};

struct EnlargeKernel final : Windowed {
  explicit EnlargeKernel(const OpKernelInfo& info) : Windowed(info, 1) { is_valid_ &= !padding; }

  Index Extent(Index size, Index cut, Index, Index stride) const override { return size * stride - cut; }

  bool Apply(Call& call) const override {
    Window window;
    Dims shape;
    if (!Place(call, window, shape)) return false;
    shape.back() /= Count(strides);
    return Produce(call, shape, [&](float* output, const Program& program) {
      Enlarge(call.host(), window, call.Data(0), output, program);
    });
  }
};

// Its second input has a scale or a size for each axis, in the model's order.
struct ResizeKernel final : Fused {
  Index origin, sampling;

  explicit ResizeKernel(const OpKernelInfo& info)
      : Fused(info, 2), origin(Integer(info, "origin")), sampling(Integer(info, "sampling")) {
    is_valid_ &= size_t(origin) <= kBothCorners && size_t(sampling) <= kTiesUp;
  }

  bool Apply(Call& call) const override {
    Dims shape = call.Input(0).Shape().AsShapeVector();
    const size_t rank = shape.size();
    if ((rank != 3 && rank != 4) || size_t(call.Size(1)) != rank) return false;
    const int64_t* sizes = call.Input(1).IsDataType<float>() ? nullptr : call.Input(1).Data<int64_t>();
    if (sizes && (sizes[0] != shape[0] || sizes[1] != shape.back())) return false;
    Resizing it{Index(shape[0]), Index(shape.back()), {1, 1}, {1, 1}, {1, 1}, Origin(origin), Sampling(sampling)};
    for (size_t number = 2; number < rank; ++number) {
      const size_t axis = number + 2 - rank;
      const float size = float(it.input[axis] = Index(shape[number - 1]));
      it.scale[axis] = sizes ? float(sizes[number]) / size : call.Data(1)[number];
      shape[number - 1] = it.output[axis] = sizes ? Index(sizes[number]) : Index(it.scale[axis] * size);
      if (it.output[axis] < 0 || (it.output[axis] && size == 0)) return false;
    }
    if (it.output[0] == it.input[0] && it.output[1] == it.input[1]) it.scale[0] = it.scale[1] = 1;
    return Produce(call, shape, [&](float* output, const Program& program) {
      Resize(call.host(), it, call.Data(0), output, program);
    });
  }
};

struct LookUpKernel final : Fused {
  Index first;

  explicit LookUpKernel(const OpKernelInfo& info) : Fused(info, 2), first(Integer(info, "first")) {}

  bool Apply(Call& call) const override {
    Dims shape = call.Input(0).Shape().AsShapeVector();
    if (shape.empty() || shape.back() != 1 || call.Shape(1).size() != 2) return false;
    const Table table{Index(call.Shape(1)[0]), Index(shape.back() = call.Shape(1)[1]), first, call.Data(1)};
    return Produce(call, shape, [&](float* output, const Program& program) {
      LookUp(call.host(), table, call.Input(0).Data<int32_t>(), Index(call.Size(0)), output, program);
    });
  }
};

struct NormalizeKernel final : Fused {
  std::vector<float> epsilon;
  bool centers;

  explicit NormalizeKernel(const OpKernelInfo& info)
      : Fused(info, 3), epsilon(Floats(info, "epsilon")), centers(Integer(info, "centers")) {
    is_valid_ &= epsilon.size() == 1;
  }

  bool Apply(Call& call) const override {
    const Dims shape = call.Input(0).Shape().AsShapeVector();
    const Index columns = Index(call.Size(1));
    if (shape.empty() || shape.back() != columns || columns < 4 || call.Size(2) != columns) return false;
    return Produce(call, shape, [&](float* output, const Program& program) {
      Normalize(
          call.host(),
          {Count(shape) / columns, columns, call.Data(0), call.Data(1), call.Data(2), epsilon[0], centers, output},
          program);
    });
  }
};

struct AttentionKernel final : Fused {
  Dims axes[4];
  Index reshapes;  // one more than Reshape's `allowzero`, if input 3 is a shape for the second output

  explicit AttentionKernel(const OpKernelInfo& info)
      : Fused(info, Integer(info, "reshapes") ? 4 : 3),
        axes{Integers(info, "query"), Integers(info, "key"), Integers(info, "value"), Integers(info, "output")},
        reshapes(Integer(info, "reshapes")) {}

  bool Apply(Call& call) const override {
    Strided parts[4];
    Dims scores;
    for (int number = 0; number < 3; ++number) {
      Strided& part = parts[number];
      if (!part.Set(call.Shape(number), axes[number]) || part.sizes.size() < 2) return false;
      Dims batch = part.sizes;
      batch.end()[-2] = number == 0 ? batch.end()[-2] : 1, batch.back() = number == 1 ? batch.back() : 1;
      if (!Broadcast(scores, batch)) return false;
    }
    Program program;
    if (!Prepare(call, scores, program)) return false;
    const Index depth = Index(parts[0].sizes.back()), keys = Index(scores.back()),
                columns = Index(parts[2].sizes.back());
    if (parts[1].sizes.end()[-2] != depth || parts[2].sizes.end()[-2] != keys || !depth || !columns) return false;
    Dims shape = scores;
    shape.back() = columns;
    Dims stored = shape;
    for (size_t axis = 0; axis < axes[3].size(); ++axis) {
      if (axes[3].size() != shape.size() || size_t(axes[3][axis]) >= shape.size()) return false;
      stored[size_t(axes[3][axis])] = shape[axis];
    }
    float* output = call.context.Output(0, stored)->MutableData<float>();
    Dims shown = scores;
    if (reshapes) {
      shown = onnxruntime::ToShapeVector(call.Input(3).DataAsSpan<int64_t>());
      onnxruntime::ReshapeHelper(onnxruntime::TensorShape(scores), shown, reshapes > 1);
    }
    float* shares = call.context.OutputCount() > 1 ? call.context.Output(1, shown)->MutableData<float>() : nullptr;
    if (!Count(scores)) {
      std::fill_n(output, Count(shape), 0.f);
      return true;
    }
    if (!parts[3].Set(stored, axes[3]) || parts[0].steps.back() > 1 || parts[3].steps.back() > 1) return false;
    const Index rows = Index(shape.end()[-2]);
    Attention attention{Count(shape) / rows / columns, rows, depth, keys, columns, {}, {}, {}, {}, shares, narrowing};
    Matrices* matrices[4] = {&attention.query, &attention.key, &attention.value, &attention.output};
    for (int number = 0; number < 4; ++number) {
      if (!parts[number].Look(number < 3 ? call.Data(number) : output, scores, matrices[number]->starts, 2))
        return false;
      matrices[number]->row_step = Index(parts[number].steps.end()[-2]);
      matrices[number]->column_step = Index(parts[number].steps.back());
    }
    Attend(call.host(), attention, program);
    return true;
  }
};

// Its inputs are rows of features, the three tables, each target's base value, and for a classifier the labels.
struct ForestKernel final : Fused {
  // As in models/fused/forests.py.
  enum Ending { kSums, kSoftmax, kLogistic, kShare, kOdds };
  Index ending;

  explicit ForestKernel(const OpKernelInfo& info)
      : Fused(info, int(info.GetInputCount())), ending(Integer(info, "ending")) {}

  bool Apply(Call& call) const override {
    const Sizes shape = call.Shape(0), leaves = call.Shape(3);
    const Index targets = Index(call.Size(4)), classes = ending >= kShare ? 2 : targets;
    const Tensor* labels = call.context.InputCount() > 5 ? &call.Input(5) : nullptr;
    if (shape.empty() || shape.size() > 2 || leaves.size() != 2 || !targets) return false;
    if (labels && call.Size(5) != classes) return false;
    const Forest forest{reinterpret_cast<const Tree*>(call.Input(1).Data<int32_t>()),
                        reinterpret_cast<const Split*>(call.Input(2).Data<int32_t>()),
                        call.Data(3),
                        Index(call.Size(1) / 2),
                        Index(call.Size(2) / 4),
                        Index(leaves[0]),
                        Index(leaves[1]),
                        targets};
    const Index rows = shape.size() > 1 ? Index(shape[0]) : 1;
    float* scores = call.context.Output(0, {rows, classes})->MutableData<float>();
    Tensor* chosen = labels ? call.context.Output(1, {rows}) : nullptr;
    float* sums = Borrow(call.host(), rows * targets);
    std::fill_n(sums, rows * targets, 0.f);
    if (!Vote(call.host(), forest, call.Data(0), rows, Index(shape.back()), sums)) return false;
    const float* base = call.Data(4);
    for (Index row = 0; row < rows; ++row, sums += targets, scores += classes) {
      for (Index target = 0; target < targets; ++target) sums[target] += base[target];
      const Index best = Score(sums, targets, scores);
      if (chosen && chosen->IsDataTypeString()) {
        chosen->MutableData<std::string>()[row] = labels->Data<std::string>()[best];
      } else if (chosen) {
        chosen->MutableData<int64_t>()[row] = labels->Data<int64_t>()[best];
      }
    }
    return true;
  }

  static float Logistic(float x) { return 1 / (1 + std::exp(-x)); }

  // Returns the class that wins.
  Index Score(const float* sums, Index targets, float* scores) const {
    if (ending >= kShare) {
      scores[0] = ending == kShare ? 1 - *sums : Logistic(-*sums);
      scores[1] = ending == kShare ? *sums : Logistic(*sums);
      return *sums > (ending == kShare ? 0.5f : 0);
    }
    const Index best = std::max_element(sums, sums + targets) - sums;
    float total = 0;
    for (Index target = 0; target < targets; ++target) {
      const float sum = sums[target];
      total += scores[target] = ending == kSoftmax ? std::exp(sum - sums[best]) : ending ? Logistic(sum) : sum;
    }
    for (Index target = 0; ending == kSoftmax && target < targets; ++target) scores[target] /= total;
    return best;
  }
};

struct TransposeKernel final : Fused {
  Dims axes;

  explicit TransposeKernel(const OpKernelInfo& info) : Fused(info, 1), axes(Integers(info, "axes")) {}

  bool Apply(Call& call) const override {
    Strided moved;
    View view;
    if (!moved.Set(call.Shape(0), axes) || !moved.Look(call.Data(0), moved.sizes, view)) return false;
    float* output = call.context.Output(0, moved.sizes)->MutableData<float>();
    if (Count(moved.sizes)) Rearrange(call.host(), view, output);
    return true;
  }
};

struct ShapeKernel final : Fused {
  Dims axes;

  explicit ShapeKernel(const OpKernelInfo& info) : Fused(info, 1), axes(Integers(info, "axes")) {}

  bool Apply(Call& call) const override {
    int64_t* output = call.context.Output(0, {int64_t(axes.size())})->MutableData<int64_t>();
    for (const int64_t axis : axes) {
      if (size_t(axis) >= call.Shape(0).size()) return false;
      *output++ = call.Shape(0)[size_t(axis)];
    }
    return true;
  }
};

template <class Kernel, bool kNarrows>
Status Create(onnxruntime::FuncManager&, const OpKernelInfo& info, std::unique_ptr<onnxruntime::OpKernel>& kernel) {
  auto made = std::make_unique<Kernel>(info);
  if (kNarrows) made->narrowing = NarrowKernels();
  kernel = std::move(made);
  return Status::OK();
}

// Without a type constraint, finding the kernel needs no schema.
Status Register(onnxruntime::KernelRegistry& registry, const char* name, onnxruntime::KernelCreatePtrFn create) {
  onnxruntime::KernelDefBuilder builder;
  builder.SetName(name).SetDomain("ortsmith").SinceVersion(1, 1).Provider(onnxruntime::kCpuExecutionProvider);
  return registry.Register(onnxruntime::KernelCreateInfo(builder.Build(), create));
}

}  // namespace

#define ORTSMITH_REGISTER(name, kernel, narrows)                 \
  Status Register##name(onnxruntime::KernelRegistry& registry) { \
    return Register(registry, #name, Create<kernel, narrows>);   \
  }
#define ORTSMITH_OPERATOR(name) ORTSMITH_REGISTER(name, name##Kernel, false)
#define ORTSMITH_PRODUCT(name) ORTSMITH_OPERATOR(name) ORTSMITH_REGISTER(name##Int16, name##Kernel, true)
ORTSMITH_PRODUCT(Attention)
ORTSMITH_PRODUCT(Conv)
ORTSMITH_PRODUCT(MatMul)
ORTSMITH_PRODUCT(WinogradConv)
ORTSMITH_OPERATOR(DepthwiseConv)
ORTSMITH_OPERATOR(Enlarge)
ORTSMITH_OPERATOR(Forest)
ORTSMITH_OPERATOR(LookUp)
ORTSMITH_OPERATOR(Map)
ORTSMITH_OPERATOR(Normalize)
ORTSMITH_OPERATOR(Pool)
ORTSMITH_OPERATOR(Resize)
ORTSMITH_OPERATOR(Shape)
ORTSMITH_OPERATOR(Transpose)

float* Borrow(Host host, Index floats) {
  Call& call = *static_cast<Call*>(host.context);
  onnxruntime::AllocatorPtr allocator;
  ORT_THROW_IF_ERROR(call.context.GetTempSpaceAllocator(&allocator));
  call.borrowed.push_back(onnxruntime::IAllocator::MakeUniquePtr<float>(allocator, floats + kPanel));
  return Aligned(call.borrowed.back().get());
}

void RunTasks(Host host, Index tasks, void (*task)(const void*, Index), const void* argument) {
  if (tasks == 1) return task(argument, 0);
  ThreadPool* pool = static_cast<Call*>(host.context)->context.GetOperatorThreadPool();
  ThreadPool::TrySimpleParallelFor(pool, tasks, [&](std::ptrdiff_t number) { task(argument, number); });
}

void Transcendental(int code, const float* input, float* output, Index count) {
  if (code == kSigmoid) return MlasComputeLogistic(input, output, count);
  if (code == kTanh) return MlasComputeTanh(input, output, count);
  code == kErf ? MlasComputeErf(input, output, count) : MlasComputeExp(input, output, count);
}

}  // namespace ortsmith
