#include "shader/reflection.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/sizes.h"
#include "base/text.h"

namespace tosac::shader {
namespace {

using spv::Decoration;
using spv::Op;
using spv::StorageClass;

// Past every limit, and far from overflow.
constexpr int64_t kVast = int64_t{1} << 40;

Result<uint32_t> find_entry_point(const Module& module, std::string_view name) {
  std::string others;
  for (const Instruction& entry : module.instructions) {
    if (entry.op != Op::OpEntryPoint || !entry.has(0, spv::ExecutionModel::GLCompute)) continue;
    if (entry.text(2) == name) return entry.operands[1];
    others = ", but has " + quote(entry.text(2));
  }
  return malformed("the shader has no compute entry point {}{}", quote(name), others);
}

// The ids that a function mentions, with those of the functions that it calls.
std::set<uint32_t> reachable_from(const Module& module, uint32_t function) {
  std::map<uint32_t, Words> mentions;
  Words* current = nullptr;
  for (const Instruction& instruction : module.instructions) {
    if (instruction.op == Op::OpFunction) current = &mentions[instruction.result];
    if (current != nullptr) current->append_range(instruction.ids);
  }
  std::set<uint32_t> reached;
  for (Words pending = {function}; !pending.empty();) {
    const uint32_t id = pending.back();
    pending.pop_back();
    if (reached.insert(id).second && mentions.contains(id)) pending.append_range(mentions[id]);
  }
  return reached;
}

class Reflector {
 public:
  explicit Reflector(const Module& module) : module_(module), find_(module) {}

  Result<Reflection> run(uint32_t function) && {
    const std::set<uint32_t> used = reachable_from(module_, function);
    for (const Instruction& each : module_.instructions) {
      measure(each);
      if (each.op == Op::OpCapability) {
        out_.capabilities.push_back(spv::Capability(each.operands[0]));
      } else if (each.op == Op::OpVariable && used.contains(each.result)) {
        TRY(add_variable(each));
      } else {
        TRY(read_workgroup_size(each, function));
      }
    }
    return std::move(out_);
  }

 private:
  // The built-in constant comes later in a module than the execution mode, and overrides it.
  Result<> read_workgroup_size(const Instruction& each, uint32_t function) {
    std::span<const uint32_t> ids;
    if (each.op == Op::OpExecutionMode && each.has(0, function) &&
        each.has(1, spv::ExecutionMode::LocalSize)) {
      std::ranges::copy(std::span(each.operands).subspan(2, 3), out_.workgroup_size.begin());
    } else if (each.op == Op::OpExecutionModeId && each.has(0, function) &&
               each.has(1, spv::ExecutionMode::LocalSizeId)) {
      out_.workgroup_size_by_id = true;
      ids = std::span(each.operands).subspan(2, 3);
    } else if ((each.op == Op::OpConstantComposite || each.op == Op::OpSpecConstantComposite) &&
               find_.decoration(each.result, Decoration::BuiltIn) ==
                   std::to_underlying(spv::BuiltIn::WorkgroupSize)) {
      ids = each.operands;
    }
    for (size_t i = 0; i < std::min(ids.size(), out_.workgroup_size.size()); ++i) {
      out_.workgroup_size[i] = TRY(find_.number(ids[i]));
    }
    return {};
  }

  // A type follows those that it is made of, so one pass measures them all.
  void measure(const Instruction& type) {
    int64_t size = 0;
    if (type.op == Op::OpTypeInt || type.op == Op::OpTypeFloat) {
      size = type.operands[0] / 8;
    } else if (type.op == Op::OpTypeBool) {
      size = 1;
    } else if (type.op == Op::OpTypePointer) {
      size = 8;
    } else if (type.op == Op::OpTypeVector || type.op == Op::OpTypeMatrix) {
      size = sizes_[type.operands[0]] * type.operands[1];
    } else if (type.op == Op::OpTypeArray) {
      const int64_t element = sizes_[type.operands[0]];
      const auto stride = find_.decoration(type.result, Decoration::ArrayStride);
      const int64_t count = std::max(find_.number(type.operands[1]).value_or(1), 1U);
      size = std::min(saturating_product(stride ? *stride : element, count - 1), kVast) + element;
    } else if (type.op == Op::OpTypeStruct) {
      for (uint32_t i = 0; i < type.operands.size(); ++i) {
        const auto offset = find_.decoration(type.result, Decoration::Offset, i);
        size = std::max(size, (offset ? *offset : size) + member_bytes(type, i));
      }
    }
    if (size != 0) sizes_[type.result] = std::min(size, kVast);
  }

  int64_t member_bytes(const Instruction& structure, uint32_t member) {
    const uint32_t id = structure.operands[member];
    const auto stride = find_.decoration(structure.result, Decoration::MatrixStride, member);
    if (!stride || find_[id].op != Op::OpTypeMatrix) return sizes_[id];
    const Instruction& column = find_[find_[id].operands[0]];
    int64_t lines = find_[id].operands[1];
    int64_t length = column.operands[1];
    if (find_.decoration(structure.result, Decoration::RowMajor, member)) std::swap(lines, length);
    return (lines - 1) * *stride + length * sizes_[column.operands[0]];
  }

  Result<> add_variable(const Instruction& declaration) {
    const Instruction& type = find_.pointee_of(declaration.result);
    if (declaration.has(0, StorageClass::PushConstant)) {
      out_.push_constant_bytes = round_up(sizes_[type.result], 4);
    } else if (declaration.has(0, StorageClass::Workgroup)) {
      out_.shared_bytes += sizes_[type.result];
    }
    const auto binding = find_.decoration(declaration.result, Decoration::Binding);
    if (!binding) return {};
    const uint32_t set =
        find_.decoration(declaration.result, Decoration::DescriptorSet).value_or(0);
    Variable variable = {declaration.result, {set, *binding}};
    TRY(within(format_as(variable.location), classify(variable, declaration, type)));
    out_.variables.push_back(variable);
    return {};
  }

  Result<> classify(Variable& variable, const Instruction& declaration, const Instruction& type) {
    if (type.op == Op::OpTypeImage) return read_image(variable, type);
    if (type.op == Op::OpTypeSampledImage) {
      TRY(read_image(variable, find_[type.operands[0]]));
      variable.descriptor = Descriptor::CombinedImageSampler;
    } else if (type.op == Op::OpTypeStruct) {
      const bool is_storage = declaration.has(0, StorageClass::StorageBuffer) ||
                              find_.decoration(type.result, Decoration::BufferBlock);
      variable.descriptor = is_storage ? Descriptor::StorageBuffer : Descriptor::UniformBuffer;
      variable.fixed_bytes = sizes_[type.result];
      if (!type.operands.empty() && find_[type.operands.back()].op == Op::OpTypeRuntimeArray) {
        variable.stride_bytes =
            find_.decoration(type.operands.back(), Decoration::ArrayStride).value_or(0);
      }
    } else if (type.op == Op::OpTypeTensorARM) {
      if (type.operands.size() < 2) return unsupported("the shader's tensor has no rank");
      variable.rank = static_cast<int>(TRY(find_.number(type.operands[1])));
      variable.element_bytes = static_cast<int>(sizes_[type.operands[0]]);
      variable.is_float = find_[type.operands[0]].op == Op::OpTypeFloat;
    } else {
      return unsupported("the shader's variable is not one tensor, buffer or image");
    }
    return {};
  }

  Result<> read_image(Variable& variable, const Instruction& type) const {
    if (!type.has(1, spv::Dim::Dim2D) || !type.has(3, 0) || !type.has(4, 0)) {
      return unsupported("the shader's image is not a plain 2D one");
    }
    variable.descriptor = type.has(5, 2) ? Descriptor::StorageImage : Descriptor::SampledImage;
    variable.is_float = find_[type.operands[0]].op == Op::OpTypeFloat;
    variable.image_format = spv::ImageFormat(type.operands[6]);
    return {};
  }

  const Module& module_;
  Definitions find_;
  std::map<uint32_t, int64_t> sizes_;  // Of types, in bytes.
  Reflection out_;
};

}  // namespace

Result<Reflection> reflect(const Module& module, std::string_view entry_point) {
  return Reflector(module).run(TRY(find_entry_point(module, entry_point)));
}

}  // namespace tosac::shader
