#include "analysis/inspect/stream.h"

#include <cmath>
#include <ranges>

#include "analysis/check/stream_layers.h"
#include "analysis/ethosu.h"
#include "base/limits.h"
#include "base/sizes.h"
#include "ethosu/simulator/checks/limits.h"
#include "ethosu/simulator/mode_names.h"
#include "ethosu/simulator/weights.h"

namespace tosac::inspect {
namespace {

using check::StreamLayer;
using ethosu::FeatureMap;
using ethosu::Kernel;
using ethosu::KernelKind;
using Role = Property::Role;

// Layers may share one stream of weights, and a run of zeros takes next to no room in it.
constexpr int64_t kElementsPerFileByte = 64;
constexpr int64_t kBytesPerElement = 4;  // While it is decoded, and then as a property.

int64_t weights_per_channel(const Kernel& kernel) {
  const int64_t inputs = kernel.kind == KernelKind::Conv ? kernel.ifm.extent.depth : 1;
  return inputs * kernel.y.taps() * kernel.x.taps();
}

int64_t count_macs(const ethosu::Program& program, const StreamLayer& layer, int64_t total = 0) {
  for (const size_t operation : layer.operations) {
    const auto* kernel = std::get_if<Kernel>(&program.operations[operation].action);
    if (kernel == nullptr || !kernel->has_weights()) continue;
    total +=
        std::min(saturating_product(kernel->ofm.extent.elements(), weights_per_channel(*kernel)),
                 INT64_MAX - total);
  }
  return total;
}

double real_of(ethosu::Scale scale) { return std::ldexp(scale.multiplier, -scale.shift); }

// Of the narrowest type that holds the values, from `least` on.
template <typename Integer>
Tensor narrowest(Shape shape, const std::vector<Integer>& values, DType least) {
  const auto [low, high] = std::ranges::minmax(values);
  DType dtype = least;
  while (dtype != DType::Int48 && (low < min_value(dtype) || high > max_value(dtype)))
    dtype = static_cast<DType>(std::to_underlying(dtype) + 1);
  std::vector<uint8_t> bytes(values.size() * size_bytes(dtype));
  for (size_t i = 0; const int64_t value : values)
    std::memcpy(&bytes[i++ * size_bytes(dtype)], &value, size_bytes(dtype));
  return {TensorType{dtype, std::move(shape)}, SharedBytes(std::move(bytes))};
}

// Gathers a layer's properties from its kernels.
struct Properties {
  std::vector<Property> list;

  template <typename... Args>
  void add(const char* name, fmt::format_string<Args...> format, Args&&... args) {
    list.push_back({name, Role::Attribute, fmt::format(format, std::forward<Args>(args)...)});
  }
  void add_zero_point(const char* name, const FeatureMap& map) {
    list.push_back(constant_property(name, Role::ZeroPoint,
                                     integer_tensor({DType::Int32, {1}}, {map.zero_point})));
    list.back().text = std::to_string(map.zero_point);
  }
  void add_scale(const char* name, ethosu::Scale scale) {
    list.push_back(scale_property(name, {real_of(scale)}));
  }

  void add_window(const Kernel& k) {
    add("kernel", "[{},{}]", k.y.taps(), k.x.taps());
    add("stride", "[{},{}]", k.y.stride, k.x.stride);
    if (k.has_weights()) add("dilation", "[{},{}]", k.y.dilation, k.x.dilation);
    add("pad", "[{},{},{},{}]", k.y.pad_before, k.y.pad_after, k.x.pad_before, k.x.pad_after);
    if (k.upscale != ethosu::Upscale::None)
      add("upscale", "{}", k.upscale == ethosu::Upscale::Zeros ? "zeros" : "nearest");
  }

  void add_operand_scales(const Kernel& k, bool is_u85) {
    if (is_u85) {
      add_scale("input_scale", k.input_scales[0].scale);
      if (k.ifm2 || k.kind == KernelKind::LeakyRelu)
        add_scale("input2_scale", k.input_scales[1].scale);
    } else if (k.kind == KernelKind::Add || k.kind == KernelKind::Sub) {
      constexpr const char* kScaled[] = {"both", "first", "second"};
      list.push_back(
          {"scaled_operand", Role::Constant, kScaled[std::to_underlying(k.operand_scaling)]});
      add_scale("input_scale", k.opa_scale);
      if (k.operand_scaling == ethosu::OperandScaling::Both16)
        add_scale("input2_scale", k.opb_scale);
    }
  }

  void add_registers(const Kernel& k, bool is_u85) {
    if (k.is_resize()) {
      add("scale", "[{},{},{},{}]", k.resize_y.numerator, k.resize_y.denominator,
          k.resize_x.numerator, k.resize_x.denominator);
      add("offset", "[{},{}]", k.resize_y.offset, k.resize_x.offset);
    } else if (k.is_elementwise()) {
      add_operand_scales(k, is_u85);
    } else {
      add_window(k);
    }
    if (k.reversed) add("swapped_operands", "true");
    add_zero_point("input_zp", k.ifm);
    if (k.ifm2) add_zero_point("input2_zp", *k.ifm2);
    add_zero_point("output_zp", k.ofm);
    if (k.global_scale) add_scale("output_scale", *k.global_scale);
    add("rounding", "{}", ethosu::rounding_name(k.rounding.mode));
    // It follows from the quantisation, and so is no part of the structure.
    const Tensor clamp = integer_tensor({DType::Int32, {2}}, {k.activation_min, k.activation_max});
    if (k.clamps) list.push_back(constant_property("clamp", Role::Constant, clamp));
    if (k.activation == ethosu::Activation::Tanh) add("activation", "tanh");
    if (k.activation == ethosu::Activation::Sigmoid) add("activation", "sigmoid");
    if (k.transpose != ethosu::u85::Transpose::Hwc)
      add("perms", "[{}]", fmt::join(ethosu::axes_of(k.transpose), ","));
    if (k.reverse != ethosu::u85::Reverse::None)
      add("reversed_axis", "{}", std::to_underlying(k.reverse));
  }
};

// What a layer reads from the constants, wherever DMAs have put that by the time it runs.
struct Constants {
  std::vector<int16_t> weights;
  std::vector<int64_t> biases;
  std::vector<double> scales;
  std::array<std::vector<int64_t>, 2> operands;
  std::set<std::pair<size_t, int64_t>> parts;  // The operand and the address of each that was read.
  std::optional<Tensor> table;
};

class StreamOutliner {
 public:
  StreamOutliner(const ethosu::Executable& executable, const ethosu::Program& program,
                 ethosu::Regions memory)
      : executable_(executable),
        program_(program),
        found_(check::find_layers(program, executable)),
        memory_(std::move(memory)),
        constants_(found_.layers.size()) {}

  Result<Outline> run() && {
    if (!found_.is_complete)
      return unsupported("the stream's accesses are too large, or too far out, to follow");
    TRY(read_constants());
    for (const ethosu::IoTensor& port : executable_.inputs) {
      const std::string name = fmt::format("input_{}", out_.inputs.size());
      out_.inputs.push_back({name, add_port(name, port)});
    }
    for (size_t i = 0; i < found_.layers.size(); ++i)
      add_layer(found_.layers[i], std::exchange(constants_[i], {}));
    for (size_t i = 0; i < found_.outputs.size(); ++i) add_output(i);
    return std::move(out_);
  }

 private:
  [[nodiscard]] const Kernel* kernel_at(size_t operation) const {
    return std::get_if<Kernel>(&program_.operations[operation].action);
  }

  Result<> spend(int64_t elements) {
    elements_ += std::min(elements, INT64_MAX - elements_);
    const int64_t excess =
        elements_ - kElementsPerFileByte * std::ssize(executable_.constants.view());
    return check_limit(Limit::ExpansionBytes,
                       saturating_product(std::max<int64_t>(excess, 0), kBytesPerElement),
                       "the layers' constants far exceed the file's size, by {} bytes or more");
  }

  Result<> read_constants() {
    std::vector<std::optional<size_t>> layers(program_.operations.size());
    for (size_t i = 0; i < found_.layers.size(); ++i) {
      for (const size_t operation : found_.layers[i].operations) layers[operation] = i;
    }
    for (size_t i = 0; i < layers.size(); ++i) {
      const ethosu::Operation& operation = program_.operations[i];
      const auto* dma = std::get_if<ethosu::Dma>(&operation.action);
      if (dma != nullptr && !layers[i]) TRY(within(operation.title(), fetch(*dma)));
      if (dma == nullptr && layers[i]) TRY(within(operation.title(), read_kernel(i, *layers[i])));
    }
    return {};
  }

  Result<> fetch(const ethosu::Dma& dma) {
    if (dma.indices) return {};
    if (!dma.is_linear()) TRY(spend(dma.planes * dma.rows));
    const int64_t bytes = saturating_product(dma.planes * dma.rows, dma.source.bytes);
    copied_bytes_ += std::min(bytes, INT64_MAX - copied_bytes_);
    TRY(check_limit(Limit::Work, copied_bytes_, "its DMAs copy {} bytes or more"));
    for (int64_t plane = 0; plane < dma.planes; ++plane) {
      for (int64_t row = 0; row < dma.rows; ++row) {
        const auto at = [&](ethosu::Range range, ethosu::DmaStrides strides) {
          range.address += plane * strides.plane + row * strides.row;
          return range;
        };
        TRY(memory_.copy(at(dma.source, dma.source_strides),
                         at(dma.destination, dma.destination_strides)));
      }
    }
    return {};
  }

  Result<> read_kernel(size_t operation, size_t index) {
    const Kernel& kernel = *kernel_at(operation);
    const StreamLayer& layer = found_.layers[index];
    Constants& constants = constants_[index];
    if (std::ranges::binary_search(layer.slices, operation)) TRY(read_slice(kernel, constants));
    if (kernel.table && !constants.table) {
      TRY(spend(kernel.table->bytes));
      const Bytes bytes = TRY(memory_.read(*kernel.table));
      constants.table = {TensorType{DType::Int8, {std::ssize(bytes)}}, SharedBytes::copy_of(bytes)};
    }
    if (layer.sources[0].empty()) TRY(read_operand(kernel.ifm, 0, constants));
    if (layer.sources[1].empty() && kernel.ifm2) TRY(read_operand(*kernel.ifm2, 1, constants));
    return {};
  }

  Result<> read_slice(const Kernel& kernel, Constants& constants) {
    TRY(ethosu::checks::check_limits(kernel, *program_.accelerator));
    const int64_t depth = kernel.computed().depth;
    int64_t stream_bytes = 0;  // With their padding, they can outnumber the weights.
    for (const ethosu::CoreStreams& core : kernel.streams) stream_bytes += core.weights.bytes;
    TRY(spend(std::max(depth * weights_per_channel(kernel), stream_bytes)));
    for (const ethosu::Record& record : TRY(read_records(kernel, memory_))) {
      constants.biases.push_back(record.bias);
      constants.scales.push_back(real_of(record.scale));
    }
    if (!kernel.has_weights() || kernel.weights_from_ifm2) return {};
    const std::vector<int16_t> weights = TRY(read_weights(kernel, *program_.accelerator, memory_));
    if (kernel.kind == KernelKind::Conv) {
      constants.weights.append_range(weights);
      return {};
    }
    for (int64_t channel = 0; channel < depth; ++channel)
      constants.weights.append_range(weights | std::views::drop(channel) |
                                     std::views::stride(depth));
    return {};
  }

  Result<> read_operand(const FeatureMap& map, size_t operand, Constants& constants) {
    std::vector<int64_t>& values = constants.operands[operand];
    if (map.storage == ethosu::Storage::Scalar) values = {map.scalar};
    if (!map.in_memory() || !constants.parts.emplace(operand, map.bases[0]).second) return {};
    TRY(spend(saturating_product(map.extent.elements(), sizeof(int64_t))));
    std::vector<int64_t> row(map.extent.width * map.extent.depth);
    // Scratch that nothing has written is no constant.
    for (int64_t y = 0; y < map.extent.height && memory_.read_row(map, y, row); ++y)
      values.append_range(row);
    return {};
  }

  size_t add_activation(Activation activation) {
    out_.activations.push_back(std::move(activation));
    return out_.activations.size() - 1;
  }

  size_t add_port(const std::string& name, const ethosu::IoTensor& port) {
    const TensorType type = type_of(port);
    return add_activation(
        {name, std::string(format_as(type.dtype)), type.shape, type.size_bytes()});
  }

  // Its first kernel, with the padding of all its stripes.
  [[nodiscard]] Kernel whole_kernel(const StreamLayer& layer) const {
    Kernel whole = *kernel_at(layer.operations[0]);
    for (const size_t operation : layer.operations) {
      whole.y.pad_before = std::max(whole.y.pad_before, kernel_at(operation)->y.pad_before);
      whole.y.pad_after = std::max(whole.y.pad_after, kernel_at(operation)->y.pad_after);
    }
    return whole;
  }

  [[nodiscard]] std::vector<Property> properties_of(const Kernel& k, Constants constants) const {
    Properties properties;
    properties.add_registers(k, program_.accelerator->is_u85());
    std::vector<Property>& list = properties.list;
    const auto add = [&](const char* name, Role role, const auto& values, Shape inner,
                         DType least) {
      if (values.empty()) return;
      const int64_t count = std::ssize(values);
      // The stripes of a faulty stream may disagree.
      if (count % element_count(inner) != 0) inner.clear();
      inner.insert(inner.begin(), count / element_count(inner));
      list.push_back(constant_property(name, role, narrowest(inner, values, least)));
    };
    const int64_t inputs = k.kind == KernelKind::Conv ? k.ifm.extent.depth : 1;
    add("weight", Role::Weights, constants.weights, {k.y.taps(), k.x.taps(), inputs}, DType::Int8);
    add("bias", Role::Bias, constants.biases, {}, DType::Int32);
    if (!constants.scales.empty())
      list.push_back(scale_property("scale", std::move(constants.scales)));
    add("input", Role::Constant, constants.operands[0], {}, DType::Int8);
    add("input2", k.weights_from_ifm2 ? Role::Weights : Role::Constant, constants.operands[1], {},
        DType::Int8);
    if (constants.table)
      list.push_back(constant_property("table", Role::Constant, *constants.table));
    return std::move(list);
  }

  void add_layer(const StreamLayer& layer, Constants constants) {
    Operator added = {.type = std::string(layer.type),
                      .origin = layer.origin,
                      .macs = count_macs(program_, layer)};
    for (const check::Sources& operand : layer.sources) added.inputs.append_range(operand);
    const auto [height, width, depth] = layer.extent;
    Activation result = {"", "int8", {depth}, depth};
    if (kernel_at(layer.operations[0]) != nullptr) {
      const Kernel kernel = whole_kernel(layer);
      added.properties = properties_of(kernel, std::move(constants));
      result = {"", kernel.ofm.type.name(), {1}};
      for (const int axis : ethosu::axes_of(kernel.transpose))
        result.shape.push_back(std::array{height, width, depth}[axis]);
      result.size_bytes = saturating_product(element_count(result.shape), kernel.ofm.type.bytes);
    }
    added.outputs = {add_activation(std::move(result))};
    out_.operators.push_back(std::move(added));
  }

  void add_output(size_t index) {
    const check::Sources& sources = found_.outputs[index];
    const std::string name = fmt::format("output_{}", index);
    const size_t activation =
        sources.size() == 1 ? *sources.begin() : add_port(name, executable_.outputs[index]);
    out_.outputs.push_back({name, activation});
    if (sources.size() > 1)
      out_.operators.push_back({"CONCAT", name, "", {std::from_range, sources}, {activation}});
  }

  const ethosu::Executable& executable_;
  const ethosu::Program& program_;
  check::StreamLayers found_;
  ethosu::Regions memory_;
  int64_t copied_bytes_ = 0;
  int64_t elements_ = 0;              // Read so far.
  std::vector<Constants> constants_;  // Per layer.
  Outline out_;                       // Its first activations are numbered as sources are.
};

}  // namespace

Result<StreamSummary> summarise(const ethosu::Executable& executable) {
  const ethosu::Stream stream = TRY(ethosu::read_stream(executable.payload.view()));
  StreamSummary summary = {stream.accelerator->name};
  for (const ethosu::Instruction& instruction : stream.instructions) {
    if (instruction.sets_register()) continue;
    const ethosu::CommandInfo* info = find_command(instruction.command, stream.accelerator->family);
    ++summary.commands[std::string(info->name)];
  }
  const Result<ethosu::Program> program = ethosu::decode_program(stream);
  if (!program) {
    summary.problem = program.error();
    return summary;
  }
  summary.macs = 0;
  for (const StreamLayer& layer : check::find_layers(*program, executable).layers) {
    ++summary.layers[std::string(layer.type)];
    summary.macs = count_macs(*program, layer, *summary.macs);
  }
  return summary;
}

Result<Outline> outline_of(const ethosu::Executable& executable) {
  const ethosu::Program program = TRY(ethosu::decode_program(executable.payload.view()));
  ethosu::Executable bounded = executable;
  bounded.fast_scratch_bytes = bounded.fast_scratch_bytes.value_or(check::kAssumedFastScratchBytes);
  ethosu::Regions memory = TRY(ethosu::Regions::create(bounded, *program.accelerator));
  return StreamOutliner(executable, program, std::move(memory)).run();
}

}  // namespace tosac::inspect
