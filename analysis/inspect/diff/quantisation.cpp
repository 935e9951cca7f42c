#include "analysis/inspect/diff/quantisation.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace tosac::diff {
namespace {

using Role = Property::Role;

bool is_float_name(std::string_view dtype) {
  return dtype.starts_with("fp") || dtype.starts_with("bf");
}

bool is_integer_name(std::string_view dtype) { return dtype.contains("int"); }

std::string_view result_dtype(const Outline& outline, const Operator& op) {
  return op.outputs.empty() ? std::string_view() : outline.activations[op.outputs[0]].dtype;
}

const Property* find_role(const Operator& op, Role role) {
  const auto found = std::ranges::find_if(
      op.properties, [&](const Property& each) { return each.role == role && each.data; });
  return found == op.properties.end() ? nullptr : &*found;
}

std::optional<double> scalar_of(const Operator& op, std::string_view name) {
  const Property* property = find_property(op, name);
  if (property == nullptr || !property->data || property->data->type.element_count() != 1)
    return std::nullopt;
  return property->data->real(0);
}

Footprint footprint_of(const Outline& outline) {
  Footprint footprint;
  const std::vector<const std::vector<double>*> scales = scales_after(outline);
  std::set<const uint8_t*> counted;
  for (const Operator& op : outline.operators) {
    for (const size_t index : op.outputs) {
      const Activation& result = outline.activations[index];
      ++footprint.tensors[result.dtype];
      if (scales[index] == nullptr || (result.dtype != "int32" && result.dtype != "int48")) {
        footprint.largest_activation_bytes =
            std::max(footprint.largest_activation_bytes,
                     op.type == "RESCALE" && result.dtype == "int32" ? 0 : result.size_bytes);
      }
    }
    for (const Property& property : op.properties) {
      if (!property.data || aspect_of(outline, op, property) != Aspect::Weights) continue;
      const auto& [type, data] = *property.data;
      if (property.role == Role::Weights) ++footprint.weights[std::string(format_as(type.dtype))];
      if (counted.insert(data.data()).second)
        footprint.weight_bytes += (type.element_count() * info(type.dtype).bits + 7) / 8;
    }
  }
  return footprint;
}

// Sets the fit's scales and error. Element i belongs to channel i / run % channels.
void fit_scales(const Tensor& reals, const Tensor& integers, double zero_point, int64_t channels,
                int64_t run, WeightFit& fit) {
  std::vector<double> products(channels);
  std::vector<double> integer_squares(channels);
  double squares = 0;
  for (int64_t i = 0, count = reals.type.element_count(); i < count; ++i) {
    const double real = reals.real(i);
    const double integer = integers.real(i) - zero_point;
    products[i / run % channels] += real * integer;
    integer_squares[i / run % channels] += integer * integer;
    squares += real * real;
  }
  double left = squares;
  fit.scales.resize(channels);
  for (int64_t c = 0; c < channels; ++c) {
    // A negative scale would let unrelated weights fit by chance.
    if (products[c] > 0) fit.scales[c] = products[c] / integer_squares[c];
    left -= fit.scales[c] * products[c];
  }
  fit.relative_rms = !std::isfinite(left) ? 1 : left > 0 ? std::sqrt(left / squares) : 0;
}

std::optional<WeightFit> fit_weights(const Operator& of_float, const Operator& of_integer,
                                     const std::vector<double>* scales) {
  const Property* reals = find_role(of_float, Role::Weights);
  const Property* integers = reals == nullptr ? nullptr : find_property(of_integer, reals->name);
  if (integers == nullptr || !integers->data || !is_float(reals->data->type.dtype) ||
      is_float(integers->data->type.dtype) ||
      reals->data->type.shape != integers->data->type.shape) {
    return std::nullopt;
  }
  const int64_t count = reals->data->type.element_count();
  WeightFit fit;
  fit.is_per_channel = scales != nullptr && reals->name != "a" && count % scales->size() == 0 &&
                       std::ranges::adjacent_find(*scales, std::not_equal_to()) != scales->end();
  const int64_t channels = fit.is_per_channel ? std::ssize(*scales) : 1;
  const bool is_innermost = of_float.type == "DEPTHWISE_CONV2D" || of_float.type == "MATMUL";
  fit_scales(*reals->data, *integers->data, scalar_of(of_integer, reals->name + "_zp").value_or(0),
             channels, is_innermost ? 1 : count / channels, fit);
  return fit;
}

void count_rescales(const Outline& outline, std::span<const std::optional<size_t>> partners,
                    Quantisation& summary) {
  const auto is_wide = [](std::string_view dtype) { return dtype == "int32" || dtype == "int48"; };
  for (size_t i = 0; i < partners.size(); ++i) {
    const Operator& op = outline.operators[i];
    if (partners[i] || op.type != "RESCALE") continue;
    const bool reads_wide = !op.inputs.empty() && is_wide(outline.activations[op.inputs[0]].dtype);
    const bool gives_wide = is_wide(result_dtype(outline, op));
    ++(reads_wide == gives_wide ? summary.other_rescales
       : reads_wide             ? summary.narrowing_rescales
                                : summary.widening_rescales);
  }
}

Quantisation summarise(const Outline& of_float, const Outline& of_integer,
                       std::span<const std::optional<size_t>> in_integer,
                       std::span<const std::optional<size_t>> in_float) {
  Quantisation summary = {.of_float = footprint_of(of_float),
                          .of_integer = footprint_of(of_integer)};
  count_rescales(of_integer, in_float, summary);
  const std::vector<const std::vector<double>*> scales = scales_after(of_integer);
  std::vector<bool> is_rescaled(of_float.activations.size());
  for (size_t i = 0; i < in_integer.size(); ++i) {
    const Operator& op = of_float.operators[i];
    if (!in_integer[i]) {
      if (op.type == "CLAMP" && !op.inputs.empty() && is_rescaled[op.inputs[0]])
        ++summary.folded_clamps;
      continue;
    }
    const Operator& partner = of_integer.operators[*in_integer[i]];
    if (!is_float_name(result_dtype(of_float, op)) || partner.outputs.empty()) continue;
    ++(is_float_name(result_dtype(of_integer, partner)) ? summary.float_operators
                                                        : summary.operators);
    is_rescaled[op.outputs[0]] = scales[partner.outputs[0]] != nullptr;
    if (std::optional<WeightFit> fit = fit_weights(op, partner, scales[partner.outputs[0]])) {
      fit->float_operator = i;
      fit->integer_operator = *in_integer[i];
      summary.layers.push_back(std::move(*fit));
    }
  }
  return summary;
}

// A bias is in units of the input's scale times the weights'.
std::optional<double> scale_from_biases(const Operator& of_float, const Operator& of_integer,
                                        const WeightFit& fit) {
  constexpr double kMaxError = 0.05;
  const Property* reals = find_role(of_float, Role::Bias);
  const Property* integers = find_role(of_integer, Role::Bias);
  if (reals == nullptr || integers == nullptr ||
      reals->data->type.shape != integers->data->type.shape) {
    return std::nullopt;
  }
  double products = 0;
  double squares = 0;
  double real_squares = 0;
  for (int64_t c = 0; c < reals->data->type.element_count(); ++c) {
    const double real = reals->data->real(c);
    const double scaled = integers->data->real(c) * fit.scales[c % fit.scales.size()];
    products += real * scaled;
    squares += scaled * scaled;
    real_squares += real * real;
  }
  const bool fits =
      products > 0 && products * products >= (1 - kMaxError * kMaxError) * squares * real_squares;
  return fits ? std::optional(products / squares) : std::nullopt;
}

// What an operator makes of the integer x: gain * x + offset.
struct Linear {
  double gain = 1;
  double offset = 0;
};

std::optional<Linear> through(const Operator& op, Linear before) {
  constexpr std::string_view kNeutral[] = {"RESHAPE", "TRANSPOSE", "IDENTITY",   "SLICE",
                                           "PAD",     "REVERSE",   "MAX_POOL2D", "TILE"};
  if (std::ranges::contains(kNeutral, op.type)) return before;
  const Property* scale = find_property(op, "scale");
  double gain = 1;
  if (op.type == "RESIZE" && scale != nullptr && scale->data) {
    if (scalar_of(op, "mode") == std::to_underlying(ResizeMode::Bilinear))
      gain = scale->data->real(0) * scale->data->real(2);
  } else if (op.type == "RESCALE" && scale != nullptr && scale->reals.size() == 1) {
    gain = scale->reals[0];
  } else if (op.type != "AVG_POOL2D") {
    return std::nullopt;
  }
  if (gain == 0) return std::nullopt;
  return Linear{before.gain * gain, (before.offset - scalar_of(op, "input_zp").value_or(0)) * gain +
                                        scalar_of(op, "output_zp").value_or(0)};
}

}  // namespace

double Quantisation::median_error() const {
  std::vector<double> errors;
  errors.reserve(layers.size());
  for (const WeightFit& layer : layers) errors.push_back(layer.relative_rms);
  std::ranges::sort(errors);
  return errors[errors.size() / 2];
}

std::optional<Quantisation> find_quantisation(const Outline& a, const Outline& b,
                                              const Matching& matching) {
  const Pairing& pairs = matching.operators;
  bool is_a_float = false;
  bool is_b_float = false;
  for (size_t i = 0; i < pairs.in_b.size(); ++i) {
    if (!pairs.in_b[i] || a.operators[i].type == "CAST") continue;
    const std::string_view of_a = result_dtype(a, a.operators[i]);
    const std::string_view of_b = result_dtype(b, b.operators[*pairs.in_b[i]]);
    is_a_float |= is_float_name(of_a) && is_integer_name(of_b);
    is_b_float |= is_float_name(of_b) && is_integer_name(of_a);
  }
  if (is_a_float == is_b_float) return std::nullopt;
  Quantisation summary = is_a_float ? summarise(a, b, pairs.in_b, pairs.in_a)
                                    : summarise(b, a, pairs.in_a, pairs.in_b);
  summary.is_a_float = is_a_float;
  return summary;
}

InputMeaning infer_input(const Outline& of_float, const Outline& of_integer,
                         std::span<const WeightFit> layers, size_t input) {
  InputMeaning meaning;
  std::map<size_t, Linear> known = {{of_integer.inputs[input].activation, {}}};
  std::map<size_t, const WeightFit*> fits;
  for (const WeightFit& layer : layers) fits[layer.integer_operator] = &layer;
  for (size_t i = 0; i < of_integer.operators.size(); ++i) {
    const Operator& op = of_integer.operators[i];
    const auto found = op.inputs.empty() ? known.end() : known.find(op.inputs[0]);
    if (found == known.end() || op.outputs.empty()) continue;
    const Linear linear = found->second;
    const std::optional<Linear> after = through(op, linear);
    if (after) known[op.outputs[0]] = *after;
    // A RESCALE that only passes the integers on may have no zero point where they do have one.
    const std::optional<double> zero_point =
        scalar_of(op, op.type == "MATMUL" ? "a_zp" : "input_zp");
    if (zero_point && (!after || (!meaning.zero_point && *zero_point != 0)))
      meaning.zero_point = std::round((*zero_point - linear.offset) / linear.gain) + 0.0;
    const auto fit = fits.find(i);
    if (fit == fits.end() || fit->second->relative_rms > Quantisation::kUnrelated) continue;
    const Operator& partner = of_float.operators[fit->second->float_operator];
    if (const std::optional<double> scale = scale_from_biases(partner, op, *fit->second)) {
      meaning.scale = *scale * linear.gain;
      break;
    }
  }
  return meaning;
}

std::vector<const std::vector<double>*> scales_after(const Outline& outline) {
  std::vector<const std::vector<double>*> scales(outline.activations.size());
  for (const Operator& op : outline.operators) {
    const Property* scale = op.type == "RESCALE" ? find_property(op, "scale") : nullptr;
    if (scale != nullptr && !scale->reals.empty() && !op.inputs.empty())
      scales[op.inputs[0]] = &scale->reals;
  }
  return scales;
}

}  // namespace tosac::diff
