#include "analysis/inspect/program_outline.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/figures.h"
#include "base/sha256.h"
#include "base/sizes.h"
#include "base/text.h"

namespace tosac::inspect {
namespace {

using Role = Property::Role;

// Without its namespace and overload.
std::string_view short_name(const pte::Call& call) {
  std::string_view name = call.name;
  if (const size_t colons = name.find("::"); colons != std::string_view::npos)
    name.remove_prefix(colons + 2);
  return call.delegate ? "" : name.substr(0, name.find('.'));
}

std::optional<double> number_at(const pte::Call& call, size_t position) {
  const auto found = std::ranges::find(call.literals, position, &pte::Literal::position);
  return found == call.literals.end() ? std::nullopt : found->number;
}

// The positions among a call's tensors of a product's two factors.
std::optional<std::pair<size_t, size_t>> factors_of(const pte::Call& call) {
  const std::string_view name = short_name(call);
  if (name == "addmm" && call.inputs.size() > 2) return {{1, 2}};
  const bool multiplies =
      name == "convolution" || name == "linear" || name == "mm" || name == "bmm";
  if (multiplies && call.inputs.size() > 1) return {{0, 1}};
  return std::nullopt;
}

Role role_of(const pte::Call& call, size_t input) {
  const auto factors = factors_of(call);
  if (!factors) return Role::Constant;
  return input == factors->first || input == factors->second ? Role::Weights : Role::Bias;
}

std::string hash_text(const SharedBytes& data) {
  return fmt::format("{} with SHA-256 {:.16}", size_text(data.size()), sha256(data.view()));
}

Property describe_constant(const pte::Tensor& tensor) {
  const std::string type = std::string(tensor.dtype) + to_string(tensor.shape);
  if (!tensor.data) return {.text = type + " in another file"};
  const auto* known = std::ranges::find(kDTypes, tensor.dtype, &DTypeInfo::name);
  if (known == std::end(kDTypes) || tensor.size_bytes == 0)
    return {.text = fmt::format("{} of {}", type, hash_text(*tensor.data))};
  const auto dtype = static_cast<DType>(known - std::begin(kDTypes));
  return constant_property("", Role::Constant, {{dtype, tensor.shape}, *tensor.data});
}

class MethodOutliner {
 public:
  explicit MethodOutliner(const pte::Method& method) : method_(method) {}

  Outline run() && {
    for (const size_t tensor : method_.inputs)
      add_input(tensor, fmt::format("input_{}", out_.inputs.size()));
    for (const pte::Call& call : method_.calls) add_call(call);
    for (const size_t tensor : method_.outputs) {
      const size_t activation =
          method_.tensors[tensor].is_constant ? write(tensor) : read(sources_of(tensor).back());
      out_.outputs.push_back({fmt::format("output_{}", out_.outputs.size()), activation});
    }
    return std::move(out_);
  }

 private:
  // A tensor may be written again and again, and is a new activation each time.
  size_t write(size_t index) {
    const pte::Tensor& tensor = method_.tensors[index];
    out_.activations.push_back({"", std::string(tensor.dtype), tensor.shape, tensor.size_bytes});
    return current_[tensor.viewed.value_or(index)] = out_.activations.size() - 1;
  }

  // The result of a branch stands for that of each way.
  [[nodiscard]] std::vector<size_t> sources_of(size_t index) const {
    const pte::Tensor& tensor = method_.tensors[method_.tensors[index].viewed.value_or(index)];
    return tensor.moved.empty() ? std::vector{index} : tensor.moved;
  }

  size_t read(size_t index) {
    index = method_.tensors[index].viewed.value_or(index);
    if (!current_.contains(index))
      add_input(index, fmt::format("state_{}", out_.inputs.size() - method_.inputs.size()));
    return current_[index];
  }

  void add_input(size_t tensor, const std::string& name) {
    out_.inputs.push_back({name, write(tensor)});
    out_.activations.back().name = name;
  }

  // Large data may have thousands of users.
  Property constant(size_t index, std::string name, Role role) {
    const auto [entry, is_new] = constants_.try_emplace(index);
    if (is_new) entry->second = describe_constant(method_.tensors[index]);
    return {std::move(name), role, entry->second.text, entry->second.data};
  }

  void add_delegate(const pte::Delegate& delegate, std::vector<Property>& properties) {
    std::string& hash = hashes_[{delegate.payload.data(), delegate.payload.size()}];
    if (hash.empty()) hash = hash_text(delegate.payload);
    properties.push_back({"payload", Role::Constant, hash});
    for (const auto& [key, value] : delegate.specs)
      properties.push_back({excerpt(key), Role::Constant, printable(value)});
  }

  static void add_literals(const pte::Call& call, std::vector<Property>& properties) {
    const std::optional<Quantisation> quantisation = quantisation_of(call);
    if (quantisation) {
      properties.push_back(scale_property("scale", {quantisation->scale}));
      properties.push_back({"zero_point", Role::ZeroPoint, std::to_string(quantisation->zero_point),
                            integer_tensor({DType::Int32, {1}}, {quantisation->zero_point})});
    }
    for (const auto& [position, text, number] : call.literals) {
      if (quantisation && position <= 2) continue;
      properties.push_back(
          {fmt::format("argument_{}", position), Role::Attribute, printable(text)});
    }
  }

  void add_call(const pte::Call& call) {
    Operator added = {.type = call.name,
                      .origin = call.delegate ? fmt::format("delegate {}", *call.delegate)
                                              : fmt::format("call {}", out_.operators.size()),
                      .macs = count_macs(method_, call)};
    if (call.delegate) add_delegate(method_.delegates[*call.delegate], added.properties);
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      if (method_.tensors[call.inputs[i]].is_constant) {
        added.properties.push_back(
            constant(call.inputs[i], fmt::format("tensor_{}", i), role_of(call, i)));
      } else {
        for (const size_t source : sources_of(call.inputs[i])) added.inputs.push_back(read(source));
      }
    }
    add_literals(call, added.properties);
    for (const size_t tensor : call.outputs) added.outputs.push_back(write(tensor));
    out_.operators.push_back(std::move(added));
  }

  const pte::Method& method_;
  Outline out_;
  std::map<size_t, size_t> current_;  // The activation that each tensor holds.
  std::map<size_t, Property> constants_;
  std::map<std::pair<const uint8_t*, size_t>, std::string> hashes_;
};

}  // namespace

std::optional<Quantisation> Quantisation::of(double scale, double zero_point) {
  if (std::abs(zero_point) <= INT32_MAX) return {{scale, static_cast<int64_t>(zero_point)}};
  return std::nullopt;
}

std::optional<Quantisation> quantisation_of(const pte::Call& call) {
  const std::string_view name = short_name(call);
  if (name != "quantize_per_tensor" && name != "dequantize_per_tensor") return std::nullopt;
  const std::optional<double> scale = number_at(call, 1);
  const std::optional<double> zero_point = number_at(call, 2);
  return scale && zero_point ? Quantisation::of(*scale, *zero_point) : std::nullopt;
}

int64_t count_macs(const pte::Method& method, const pte::Call& call) {
  constexpr size_t kTransposedArgument = 6;
  const auto factors = factors_of(call);
  if (!factors || call.outputs.empty()) return 0;
  const Shape& first = method.tensors[call.inputs[factors->first]].shape;
  const Shape& second = method.tensors[call.inputs[factors->second]].shape;
  const Shape& result = method.tensors[call.outputs[0]].shape;
  if (first.empty() || second.empty()) return 0;
  if (short_name(call) != "convolution")
    return saturating_product(element_count(result), first.back());
  const Shape& image = number_at(call, kTransposedArgument).value_or(0) != 0 ? first : result;
  return saturating_product(element_count(image),
                            element_count({second.begin() + 1, second.end()}));
}

Outline outline_of(const pte::Method& method) { return MethodOutliner(method).run(); }

}  // namespace tosac::inspect
