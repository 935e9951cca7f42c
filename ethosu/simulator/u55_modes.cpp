#include <algorithm>

#include "ethosu/simulator/mode_names.h"

namespace tosac::ethosu {
namespace {

void add_zero_point(Modes& modes, const Kernel& k, std::string_view side, const FeatureMap& map) {
  if (map.zero_point == 0) return;
  modes.add("{} with an {} zero point", name_of(k.kind), side);
  modes.add("{} zero point on {}", side,
            side == "output" && k.forced_range ? "a forced range" : map.type.name());
  if (map.zero_point < map.type.lowest() || map.zero_point > map.type.highest()) {
    modes.add("a zero point outside its type");
  }
  if (k.has_weights() && side == "input" && map.type.bytes > 1) {
    modes.add("weights on a 16-bit input with a zero point");
  }
}

void add_window(Modes& modes, const Kernel& k) {
  const std::string_view kind = name_of(k.kind);
  for (const auto& [axis, window] : {std::pair('y', k.y), std::pair('x', k.x)}) {
    if (window.stride > 1) modes.add("{} with stride {} in {}", kind, window.stride, axis);
    if (window.dilation > 1) modes.add("{} dilated in {}", kind, axis);
    if ((window.span - 1) % window.dilation != 0) modes.add("a dilated kernel of even extent");
    if (std::max(window.pad_before, window.pad_after) >= window.span) {
      modes.add("{} with padding as wide as its window", kind);
    }
  }
  const bool large = std::max(k.y.span, k.x.span) > 8;
  if (k.y.span > 1 || k.x.span > 1 || k.is_padded()) {
    modes.add("{} over {} 8x8{}", kind, large ? "more than" : "up to",
              k.is_padded() ? ", padded" : "");
  }
  if (k.subkernel != 8) modes.add("sub-kernels of 4x4");
  if (k.has_weights()) {
    modes.add("{} weights for {} bits, {}{}", kind, bits_of(k.ifm),
              k.part_kernel ? "part kernel first" : "depth first", large ? ", in sub-kernels" : "");
    if (large && k.y.dilation + k.x.dilation > 2) modes.add("{} dilated, in sub-kernels", kind);
  }
  if (k.kind == KernelKind::ReduceSum && k.ofm.extent.depth > 1) {
    modes.add("REDUCE_SUM to more than one channel");
  }
}

void add_operands(Modes& modes, const Kernel& k, const FeatureMap& second) {
  const std::string_view kind = name_of(k.kind);
  if (second.type != k.ifm.type) {
    modes.add("operands {} and {}", k.ifm.type.name(), second.type.name());
  }
  add_zero_point(modes, k, "input", second);
  if (second.storage == Storage::Scalar) {
    modes.add("scalar {}", second.type.name());
  } else {
    add_map(modes, "IFM2", second);
    if (second.extent.height < k.ofm.extent.height) modes.add("broadcast in y");
    if (second.extent.width < k.ofm.extent.width) modes.add("broadcast in x");
    if (second.extent.depth < k.ofm.extent.depth) modes.add("broadcast in c");
  }
  if (k.reversed) modes.add("{} with reversed operands", kind);
  if (k.kind == KernelKind::Shr) modes.add("SHR, {} rounding", rounding_name(k.rounding.mode));
  if (k.kind != KernelKind::Add && k.kind != KernelKind::Sub) return;

  if (k.operand_scaling == OperandScaling::Both16) {
    if (k.opa_scale.multiplier > 0xFFFF || k.opa_scale.shift != 0) {
      modes.add("operand multipliers above 16 bits or with a shift");
    }
    if (k.opa_scale.multiplier != k.opb_scale.multiplier) modes.add("unequal operand multipliers");
    if (k.opa_scale.multiplier == 1) return;
    modes.add("{} with operand multipliers", kind);
    modes.add("operand multipliers from {} to {} bits", bits_of(k.ifm), bits_of(k.ofm));
    return;
  }
  modes.add("{} with an operand scale on the {} operand{}", kind,
            k.operand_scaling == OperandScaling::First32 ? "first" : "second",
            k.reversed ? ", reversed" : "");
  modes.add("operand scale from {} to {} bits", bits_of(k.ifm), bits_of(k.ofm));
  modes.add("operand scale on {} bits, {} rounding", bits_of(k.ifm),
            rounding_name(k.operand_rounding));
}

void add_scaling(Modes& modes, const Kernel& k) {
  const std::string_view kind = name_of(k.kind);
  const std::string_view rounding = rounding_name(k.rounding.mode);
  if (!k.global_scale && k.has_records()) {
    modes.add("{} scaled per channel from {}, {} rounding", kind, accumulator_name(k), rounding);
    if (k.cores == 2) modes.add("{} per channel on two cores", kind);
    return;
  }
  if (!k.global_scale) return modes.add("{} without a scale", kind);
  const Scale scale = *k.global_scale;
  if (scale.multiplier == 1 && scale.shift == 0) return modes.add("{} with a scale of one", kind);
  if (k.is_padded()) modes.add("{} with a global scale and padding", kind);
  if (!k.is_elementwise() || std::max(k.ifm.type.bytes, k.ofm.type.bytes) < 4) {
    const std::string_view wide = k.ifm.type.bytes == 4 ? " of 32 bits" : "";
    return modes.add("{}{} with a global scale, {} rounding", kind, wide, rounding);
  }
  const std::string_view side = k.ifm.type.bytes == 4 ? "of" : "widening to";
  modes.add("{} {} 32 bits with a shift, {} rounding", kind, side, rounding);
  if (scale.multiplier != 1) modes.add("{} {} 32 bits, whose multiplier is ignored", kind, side);
}

void add_activation(Modes& modes, const Kernel& k) {
  const ElementType seen = k.forced_range.value_or(k.ofm.type);
  if (k.forced_range) modes.add("{} forced to the range of {}", k.ofm.type.name(), seen.name());
  if (seen.bytes < 4 && (k.activation_min > seen.lowest() || k.activation_max < seen.highest())) {
    modes.add("clamp on {}", seen.name());
    if (k.activation != Activation::None) modes.add("clamp before a table");
    if (k.activation_min > k.activation_max) modes.add("clamp to an empty range");
  }
  // The registers have 16 bits. Vela leaves them at their widest for a result of 32.
  if (seen.bytes == 4 && (k.activation_min != INT16_MIN || k.activation_max != INT16_MAX)) {
    modes.add("clamp on int32");
  }
  if (k.activation == Activation::Tanh) modes.add("the built-in tanh");
  if (k.activation == Activation::Sigmoid) modes.add("the built-in sigmoid");
  if (k.activation != Activation::Table) return;
  modes.add("table from {} to {}", seen.name(), k.ofm.type.name());
  modes.add("table after {}", name_of(k.kind));
}

}  // namespace

void add_u55_kernel(Modes& modes, const Kernel& k) {
  const std::string_view kind = name_of(k.kind);
  modes.add("{} from {} to {} bits", kind, bits_of(k.ifm), bits_of(k.ofm));
  if (!k.ifm.type.is_signed) {
    modes.add("{} on {}", k.is_elementwise() ? "elementwise" : kind, k.ifm.type.name());
  }
  if (k.is_elementwise()) {
    if (k.ifm2) add_operands(modes, k, *k.ifm2);
  } else {
    modes.add("{} of {} bits in {} accumulators", kind, bits_of(k.ifm), accumulator_name(k));
    add_window(modes, k);
  }
  if (k.upscale != Upscale::None) {
    modes.add("{} upscaled {}", kind, k.upscale == Upscale::Zeros ? "with zeros" : "by repeating");
  }
  add_map(modes, "IFM", k.ifm);
  add_map(modes, "OFM", k.ofm);
  add_zero_point(modes, k, "input", k.ifm);
  add_zero_point(modes, k, "output", k.ofm);
  add_scaling(modes, k);
  add_activation(modes, k);
}

}  // namespace tosac::ethosu
