#include "ethosu/simulator/register_file.h"

#include "base/sizes.h"

namespace tosac::ethosu {
namespace {

bool belongs_to(const MapRegisters& map, Command command) {
  return command == map.precision || command == map.region || command == map.zero_point ||
         (command >= map.width0 && command <= map.height1) ||
         (command >= map.base0 && command <= Register(map.stride_x).after(2).command);
}

}  // namespace

void RegisterFile::refuse(const Failure& failure) {
  if (!fault_) fault_ = failure.error();
}

void RegisterFile::refuse_value(Register source) {
  refuse(malformed("{} holds a reserved value", name(source)));
}

Instruction RegisterFile::last(Register source) {
  const auto found = values_.find(source.command);
  if (found == values_.end()) {
    refuse(malformed("nothing has set {}", name(source)));
    return {};
  }
  const auto& [command, write] = *found;
  const bool is_format = command == Command::OfmPrecision || belongs_to(kIfmRegisters, command) ||
                         belongs_to(kIfm2Registers, command);
  if (is_format && (!oldest_ || write.word < oldest_->word)) oldest_ = write;
  return write;
}

FeatureMap RegisterFile::format(const MapRegisters& registers) {
  const int precision = value(registers.precision);
  FeatureMap map;
  map.type = {1 << bits(precision, registers.precision == Command::OfmPrecision ? 1 : 2, 2),
              bits(precision, 0, 1) != 0};
  if (map.type.bytes == 8 && !(accelerator_.is_u85() && map.type.is_signed)) {
    refuse(unsupported("{} feature maps are not supported", map.type.name()));
    map.type = {};
  }
  if (bits(precision, 6, 2) > 1) refuse(malformed("a feature map has a reserved layout"));
  map.bricks = bits(precision, 6, 2) == 1;
  map.zero_point = element(registers.zero_point, map.type);
  return map;
}

void RegisterFile::locate(FeatureMap& map, const MapRegisters& registers) {
  map.region = value(registers.region);
  map.left_width = count(registers.width0);
  map.upper_left_height = count(registers.height0);
  map.bases[0] = address(registers.base0);
  if (map.extent.height > map.upper_left_height)
    map.bases[2] = address(Register(registers.base0).after(2));
  if (map.extent.width > map.left_width) {
    map.upper_right_height = count(registers.height1);
    map.bases[1] = address(Register(registers.base0).after(1));
    if (map.extent.height > map.upper_right_height) {
      map.bases[3] = address(Register(registers.base0).after(3));
    }
  }
  const int64_t brick_bytes = int64_t{16} * map.type.bytes;
  map.stride_x = map.bricks ? brick_bytes : stride(registers.stride_x);
  map.stride_y = stride(Register(registers.stride_x).after(1));
  map.stride_c = map.bricks ? stride(Register(registers.stride_x).after(2)) : brick_bytes;
}

void RegisterFile::read_window(Kernel& k) {
  const int word = value(Command::KernelStride);
  k.y = {count(Command::KernelHeightM1), 1 + bits(word, 1, 1) + 2 * bits(word, 9, 1),
         1 + bits(word, 4, 1), value(Command::IfmPadTop), value(Command::IfmPadBottom)};
  k.x = {count(Command::KernelWidthM1), 1 + bits(word, 0, 1) + 2 * bits(word, 6, 1),
         1 + bits(word, 3, 1), value(Command::IfmPadLeft), value(Command::IfmPadRight)};
  k.part_kernel = bits(word, 2, 1) != 0;
  k.subkernel = bits(word, 5, 1) != 0 ? 4 : 8;

  // No register holds the input's height or width.
  const auto stored = [&](const Window& window, int64_t outputs) {
    const int64_t length = window.reach(outputs) - window.pad_before - window.pad_after;
    if (length < 1) refuse(malformed("the padding leaves no input"));
    return ceil_div(length, k.upscale == Upscale::None ? 1 : 2);
  };
  k.ifm.extent.height = stored(k.y, k.computed().height);
  k.ifm.extent.width = stored(k.x, k.computed().width);
  if (k.sums_channels()) {
    k.ifm.extent.depth = count(Command::IfmDepthM1);
  }
}

Range RegisterFile::dma_end(Register region, Register start) {
  const int word = value(region);
  return {bits(word, 8, 1) != 0 ? kOnChipRegion : bits(word, 0, 3), address(start),
          address(Command::Dma0Len)};
}

}  // namespace tosac::ethosu
