#include <algorithm>

#include "ethosu/simulator/mode_names.h"
#include "ethosu/simulator/scaler.h"

// A U85 has one output unit behind all its operations, so most modes name only a kind of operation.
namespace tosac::ethosu {
namespace {

std::string_view unit_of(const Kernel& k) {
  if (k.is_elementwise()) return "elementwise";
  if (k.is_resize()) return "resize";
  return k.has_weights() || k.kind == KernelKind::ReduceSum ? name_of(k.kind) : "pool";
}

// Where the output unit gets its values.
std::string source_of(const Kernel& k) {
  if (k.is_elementwise() || k.is_resize()) return std::string(unit_of(k));
  return fmt::format("{} accumulators", accumulator_name(k));
}

void add_storage(Modes& modes, std::string_view role, const FeatureMap& map) {
  if (map.in_memory()) add_map(modes, role, map);
  if (map.storage == Storage::Chain) {
    modes.add("{} {} chained", role, map.type.name());
    modes.add("chaining buffer {}", map.region);
  }
  if (map.storage != Storage::Scalar) return;
  modes.add("{} {} scalar", role, map.type.name());
  if (map.scalar < map.type.lowest() || map.scalar > map.type.highest()) {
    modes.add("a scalar outside its type");
  }
}

void add_input(Modes& modes, const Kernel& k, std::string_view role, const FeatureMap& map) {
  if (map.storage == Storage::None) return;
  add_storage(modes, role, map);
  if (!map.type.is_signed) modes.add("{} on {}", unit_of(k), map.type.name());
  if (map.zero_point == 0) return;
  modes.add("{} with an input zero point", name_of(k.kind));
  modes.add("{} zero point on {}", role, map.type.name());
  if (map.zero_point < map.type.lowest() || map.zero_point > map.type.highest() ||
      (map.type.bytes > 1 && map.zero_point != 32768)) {
    modes.add("an input zero point out of range");
  }
}

void add_weights(Modes& modes, const Kernel& k, const Accelerator& accelerator) {
  const std::string_view kind = name_of(k.kind);
  const std::string_view order = k.part_kernel ? "part kernel first" : "depth first";
  const std::string_view sparse = k.sparse_weights ? "sparse " : "";
  if (k.ifm2 && k.weights_from_ifm2) {
    modes.add("{}{}weights from IFM2 of {} for {}, {}", k.fast_weights ? "fast " : "", sparse,
              k.ifm2->type.name(), k.ifm.type.name(), order);
    if (k.y.span > 1 || k.x.span > 1 || k.is_padded()) modes.add("weights from IFM2 with a window");
    if (k.computed().height > 1) modes.add("weights from IFM2 for several rows");
    return;
  }
  modes.add("{}{} weights for {} bits, {}, {} deep on {} MACs", sparse, kind, bits_of(k.ifm), order,
            k.microblock->depth, accelerator.macs_per_core);
  if (k.fast_weights) {
    modes.add("fast {}{} weights, {}, for {} decoders", sparse, kind, order,
              accelerator.u85.weight_decoders);
  }
  if (k.y.stride + k.x.stride > 2) modes.add("{} weights, {}, strided", kind, order);
  const bool dilated = k.y.dilation + k.x.dilation > 2;
  if (dilated && k.y.stride + k.x.stride > 2)
    modes.add("{} weights, {}, strided and dilated", kind, order);
  if (std::max(k.y.span, k.x.span) <= 8) return;
  modes.add("{} weights, {}, in sub-kernels", kind, order);
  if (dilated) modes.add("{} dilated, in sub-kernels", kind);
}

void add_window(Modes& modes, const Kernel& k) {
  const std::string_view kind = name_of(k.kind);
  for (const auto& [axis, window] : {std::pair('y', k.y), std::pair('x', k.x)}) {
    if (window.stride > 1) modes.add("{} with stride {} in {}", unit_of(k), window.stride, axis);
    if (window.dilation > 1) modes.add("{} dilated in {}", kind, axis);
    if ((window.span - 1) % window.dilation != 0) modes.add("a dilated kernel of even extent");
    if (std::max(window.pad_before, window.pad_after) >= window.span) {
      modes.add("{} with padding as wide as its window", kind);
    }
  }
  const std::string_view padded = k.is_padded() ? ", padded" : "";
  if (k.y.span > 1 || k.x.span > 1 || k.is_padded()) modes.add("{} over a window{}", kind, padded);
  if (std::max(k.y.span, k.x.span) > 8) modes.add("{} over more than 8x8{}", kind, padded);
  const bool extreme = k.kind == KernelKind::MaxPool || k.kind == KernelKind::MinPool;
  if ((k.kind == KernelKind::ArgmaxX && k.y.span > 1) ||
      (k.kind == KernelKind::ArgmaxY && k.x.span > 1) ||
      (extreme && k.ifm.type.bytes == 4 && k.y.span > 1 && k.x.span > 1)) {
    modes.add("{} of {} bits across both axes", kind, bits_of(k.ifm));
  }
  if (k.subkernel != 8) modes.add("sub-kernels of 4x4");
  if (k.kind == KernelKind::ReduceSum && k.computed().depth > 1) {
    modes.add("REDUCE_SUM to more than one channel");
  }
}

void add_accumulators(Modes& modes, const Kernel& k) {
  const std::string_view kind = name_of(k.kind);
  if (k.accumulator_input == u85::AccumulatorInput::Keep)
    modes.add("{} on kept accumulators", kind);
  if (k.accumulator_input == u85::AccumulatorInput::Ifm2) {
    modes.add("{} on {} accumulators from IFM2 of {}", kind, accumulator_name(k),
              k.ifm2 && !k.is_elementwise() ? k.ifm2->type.name() : "nothing");
  }
  if (k.accumulator_input == u85::AccumulatorInput::Reset && k.kind == KernelKind::NullPool) {
    modes.add("NULL_POOL on reset accumulators");
  }
  if (k.ofm.storage == Storage::None) modes.add("{} without an output", kind);
}

void add_operands(Modes& modes, const Kernel& k) {
  const std::string_view kind = name_of(k.kind);
  if (k.ifm2 && k.ifm2->type != k.ifm.type) {
    modes.add("operands {} and {}", k.ifm.type.name(), k.ifm2->type.name());
  }
  if (k.ifm2 && k.ifm.storage == Storage::Scalar && k.ifm2->storage == Storage::Scalar) {
    modes.add("two scalars");
  }
  const auto add_broadcast = [&](std::string_view role, const FeatureMap& map) {
    if (map.storage == Storage::Scalar) return;
    if (map.extent.height < k.computed().height) modes.add("{} broadcast in y", role);
    if (map.extent.width < k.computed().width) modes.add("{} broadcast in x", role);
    if (map.extent.depth < k.computed().depth) modes.add("{} broadcast in c", role);
  };
  add_broadcast("IFM", k.ifm);
  if (k.ifm2) add_broadcast("IFM2", *k.ifm2);
  for (const auto& [scale, rounding] : k.input_scales) {
    if (is_one(scale)) continue;
    modes.add("{} with an input scale", kind);
    modes.add("input scale on {} bits", bits_of(k.ifm));
    if (rounding.mode == u85::Rounding::Natural) {
      modes.add("input scale with natural rounding");
    } else {
      modes.add("input scale with double rounding at bit {}", rounding.double_bit);
    }
  }
  if (k.kind == KernelKind::Shr || k.kind == KernelKind::Lsr) {
    modes.add("{}, {} rounding", kind, rounding_name(k.rounding.mode));
  }
}

void add_scaling(Modes& modes, const Kernel& k) {
  const std::string_view kind = name_of(k.kind);
  const std::string_view rounding = rounding_name(k.rounding.mode);
  if (k.rounding.double_bit != 31) modes.add("output scale with double rounding at a lower bit");
  if (!k.global_scale) {
    modes.add("{} scaled per channel", kind);
    return modes.add("scale per channel from {}, {} rounding", source_of(k), rounding);
  }
  const Scale scale = *k.global_scale;
  if (k.has_records()) modes.add("{} with weight streams and a global scale", kind);
  if (k.kind == KernelKind::ArgmaxX || k.kind == KernelKind::ArgmaxY) {
    return modes.add("ARGMAX times {} and shifted by {}, {} rounding", scale.multiplier,
                     scale.shift, rounding);
  }
  if (k.is_resize()) {
    if (scale.multiplier != 1 || scale.shift < 16) modes.add("a resize with a multiplier");
    if (k.resize_y.denominator == 0 || k.resize_x.denominator == 0)
      modes.add("a resize without steps");
    if (scale.shift == 16) return;
    return modes.add("{} with a shift{}, {} rounding", kind, scale.shift > 31 ? " above 31" : "",
                     rounding);
  }
  const bool wide = k.is_elementwise() && k.ifm.type.bytes == 4;
  if (k.kind == KernelKind::Mul && wide) {
    if (scale.multiplier != 1) modes.add("MUL of 32 bits, whose multiplier is ignored");
    if (scale.shift == 0) return;
    modes.add("MUL of 32 bits with a shift");
  } else {
    if (is_one(scale)) return;
    modes.add("{}{} with a global scale", kind, wide ? " of 32 bits" : "");
  }
  modes.add("global scale from {}, {} rounding", source_of(k), rounding);
  if (k.accumulator == Accumulator::Int48 && !k.is_elementwise() && scale.multiplier > 32767) {
    modes.add("global scale of more than 15 bits from int48 accumulators");
  }
}

void add_activation(Modes& modes, const Kernel& k) {
  const ElementType seen = k.forced_range.value_or(k.ofm.type);
  if (k.ofm.zero_point != 0) {
    modes.add("{} with an output zero point", unit_of(k));
    modes.add("output zero point on {}", seen.name());
    const int32_t point = k.ofm.zero_point;
    if (seen.is_signed ? point < -128 || point > 127 : point > 255 && point != 32768) {
      modes.add("an output zero point out of range");
    }
  }
  if (!k.clamps) {
    modes.add("{} not clamped{}", seen.name(), k.table ? " before a table" : "");
  } else if (k.activation_min < seen.lowest() || k.activation_max > seen.highest()) {
    modes.add("clamp beyond the range of {}", seen.name());
  } else if (k.activation_min > seen.lowest() || k.activation_max < seen.highest()) {
    modes.add("clamp on {}", seen.name());
    if (k.table) modes.add("clamp before a table");
    if (k.activation_min > k.activation_max) modes.add("clamp to an empty range");
  }
  if (k.activation == Activation::None) return;
  if (k.activation != Activation::Table) {
    const bool plain =
        k.clamps && k.activation_min == seen.lowest() && k.activation_max == seen.highest();
    return modes.add("the table for {}{}", k.activation == Activation::Tanh ? "tanh" : "sigmoid",
                     plain ? "" : " with another range");
  }
  modes.add("table from {} to {}", seen.name(), k.ofm.type.name());
  modes.add("table after {}", unit_of(k));
}

void add_output(Modes& modes, const Kernel& k) {
  constexpr std::string_view kOrders[] = {"HWC", "WHC", "HCW", "WCH", "", "", "CHW", "CWH"};
  add_storage(modes, "OFM", k.ofm);
  modes.add("{} bits from {}", bits_of(k.ofm), source_of(k));
  if (k.ofm.storage == Storage::Chain) modes.add("{} into a chain", unit_of(k));
  const bool transposed = k.transpose != u85::Transpose::Hwc;
  const bool reversed = k.reverse != u85::Reverse::None;
  const std::string_view layout = k.ofm.bricks ? "NHCWB16" : "NHWC";
  if (transposed) {
    const std::string_view order = kOrders[std::to_underlying(k.transpose)];
    modes.add("{} transposed to {}", unit_of(k), order);
    modes.add("OFM {} of {} bits transposed to {}", layout, bits_of(k.ofm), order);
  }
  if (reversed) {
    const char axis = " yxc"[std::to_underlying(k.reverse)];
    modes.add("{} reversed in {}", unit_of(k), axis);
    modes.add("OFM {} of {} bits reversed in {}", layout, bits_of(k.ofm), axis);
  }
  if (transposed && reversed) modes.add("OFM transposed and reversed");
  if ((transposed || reversed) && (!k.ofm.in_memory() || k.continues_chain())) {
    modes.add("OFM transposed or reversed in a chain");
  }
  if ((transposed || reversed) && k.ofm.in_memory() &&
      k.ofm.extent.height > k.ofm.upper_left_height) {
    modes.add("OFM {} in tiles", transposed ? "transposed" : "reversed");
  }
  add_scaling(modes, k);
  add_activation(modes, k);
}

}  // namespace

void add_u85_kernel(Modes& modes, const Kernel& k, const Accelerator& accelerator) {
  const std::string_view kind = name_of(k.kind);
  if (k.is_elementwise() || k.is_resize()) {
    modes.add("{} of {} bits", kind, bits_of(k.ifm));
  } else {
    modes.add("{} of {} bits in {} accumulators", kind, bits_of(k.ifm), accumulator_name(k));
    add_window(modes, k);
  }
  if (k.is_elementwise()) add_operands(modes, k);
  if (k.has_weights()) add_weights(modes, k, accelerator);
  if (k.upscale != Upscale::None) {
    modes.add("{} upscaled {}", kind, k.upscale == Upscale::Zeros ? "with zeros" : "by repeating");
  }
  modes.add("{} in microblocks of {}x{}x{}", unit_of(k), k.microblock->height, k.microblock->width,
            k.microblock->depth);
  add_input(modes, k, "IFM", k.ifm);
  if (k.ifm2) add_input(modes, k, "IFM2", *k.ifm2);
  add_accumulators(modes, k);
  if (k.ofm.storage != Storage::None) add_output(modes, k);
}

}  // namespace tosac::ethosu
