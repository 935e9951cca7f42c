#include "tosa/flatbuffer/version.h"

#include <algorithm>
#include <bit>

namespace tosac::flatbuffer {
namespace {

// Since 1.0 an operator's attribute has the operator's number. Variables are reached through
// IDENTITY with another attribute.
bool has_own_attribute(const Table& op) {
  const auto number = op.scalar<uint32_t>(OperatorField::Op);
  return number == op.scalar<uint8_t>(OperatorField::AttributeType) ||
         number == static_cast<uint32_t>(Op::Identity);
}

// The numbers of int8 and fp32 used to mean int4 and int48, which no graph has without another
// type beside them, and the earlier numbers of the common types are all outside this list.
bool has_settled_types(const std::vector<Table>& tensors) {
  bool telling = false;
  for (const Table& tensor : tensors) {
    const DType type =
        dtype_from_number(tensor.scalar<uint32_t>(TensorField::Type)).value_or(DType::Int4);
    if (type == DType::Int8 || type == DType::Fp32) {
      telling = true;
    } else if (type != DType::Bool && type != DType::Int32 && type != DType::Shape) {
      return false;
    }
  }
  return telling;
}

// Drafts from before 1.0 was settled carry the same stamps as later ones, but number operators or
// types differently. A writer's version, a shape list or a location shows that a file is later.
bool has_settled_numbers(const Table& root) {
  if (root.has(GraphField::WriterVersion)) return true;
  std::vector<Table> operators;
  std::vector<Table> tensors;
  for (const Table& region : root.tables(GraphField::Regions)) {
    for (const Table& block : region.tables(RegionField::Blocks)) {
      if (block.has(BlockField::Shapes)) return true;
      operators.append_range(block.tables(BlockField::Operators));
      tensors.append_range(block.tables(BlockField::Tensors));
    }
  }
  const auto has_location = [](const Table& op) { return op.has(OperatorField::Location); };
  return std::ranges::any_of(operators, has_location) ||
         (std::ranges::all_of(operators, has_own_attribute) && has_settled_types(tensors));
}

Result<> check_features(const Table& root) {
  const auto features =
      root.table(GraphField::Compatibility).scalar<uint64_t>(CompatibilityField::Features);
  // Bit 0 stands for no feature.
  switch (const int bit = std::countr_zero(features & ~uint64_t{1})) {
    case 64: return {};
    case 1: return unsupported("the file needs block-scaled (MXFP) types, from TOSA 1.1");
    case 2: return unsupported("the file needs CAST's input_unsigned, from TOSA 1.1");
    default: return unsupported("the file needs feature {}, which is not in TOSA 1.0", bit);
  }
}

}  // namespace

std::string version_text(const Table& version) {
  const auto part = [&](auto field) { return version.scalar<int32_t>(field, -1); };
  return fmt::format("{}.{}.{}{}", part(VersionField::Major), part(VersionField::Minor),
                     part(VersionField::Patch),
                     version.flag(VersionField::Draft, true) ? " draft" : "");
}

Result<> check_version(const Table& root, std::vector<std::string>& warnings) {
  const Table version = root.table(GraphField::Version);
  if (!version) return malformed("the file gives no TOSA version");
  const auto major = version.scalar<int32_t>(VersionField::Major, -1);
  const auto minor = version.scalar<int32_t>(VersionField::Minor, -1);
  const bool draft = version.flag(VersionField::Draft, true);
  const std::string name = "TOSA " + version_text(version);
  if (major != 1 || !(minor == 0 || (minor == 1 && draft))) {
    return unsupported("the file is {}, and only TOSA 1.0 is supported: export it again as 1.0",
                       name);
  }
  if (draft && !has_settled_numbers(root)) {
    return unsupported(
        "the file is an early {}, which numbers operators or types differently "
        "from TOSA 1.0: export it again as 1.0",
        name);
  }
  TRY(check_features(root));
  if (minor != 0) warnings.push_back(fmt::format("the file is {}, and is read as TOSA 1.0", name));
  return {};
}

}  // namespace tosac::flatbuffer
