#include "spirv/builder.h"

#include <algorithm>

namespace tosac::spirv {
namespace {

constexpr uint32_t kVersion = 0x00010500;

void append_instruction(Words& words, spv::Op op, const Words& operands) {
  CHECK(operands.size() < UINT16_MAX);
  words.push_back((operands.size() + 1) << spv::WordCountShift | std::to_underlying(op));
  words.append_range(operands);
}

Words joined(Words first, const Words& second) {
  first.append_range(second);
  return first;
}

DType stored_dtype(DType dtype) {
  if (dtype == DType::Int4) return DType::Int8;
  return dtype == DType::Shape ? DType::Int32 : dtype;
}

}  // namespace

Words string_words(std::string_view text) {
  Words words(text.size() / sizeof(uint32_t) + 1);
  std::ranges::copy(text, reinterpret_cast<char*>(words.data()));
  return words;
}

Builder::Builder() {
  instruction_set();
  add(Section::MemoryModel, spv::Op::OpMemoryModel,
      {std::to_underlying(spv::AddressingModel::Logical),
       std::to_underlying(spv::MemoryModel::Vulkan)});
}

uint32_t Builder::instruction_set(std::string_view name) {
  uint32_t& id = instruction_sets_[name];
  if (id == 0) {
    id = new_id();
    add(Section::Imports, spv::Op::OpExtInstImport, joined({id}, string_words(name)));
    if (name.starts_with("NonSemantic.")) extensions_.insert("SPV_KHR_non_semantic_info");
  }
  return id;
}

uint32_t Builder::string(std::string_view text) {
  const Words words = string_words(text);
  uint32_t& id = declared_[joined({std::to_underlying(spv::Op::OpString)}, words)];
  if (id == 0) {
    id = new_id();
    add(Section::Strings, spv::Op::OpString, joined({id}, words));
  }
  return id;
}

void Builder::add(Section section, spv::Op op, const Words& operands) {
  append_instruction(sections_[section], op, operands);
}

void Builder::set_name(uint32_t id, std::string_view name) {
  add(Section::Names, spv::Op::OpName, joined({id}, string_words(name)));
}

uint32_t Builder::type(spv::Op op, const Words& operands) {
  uint32_t& id = declared_[joined({std::to_underlying(op)}, operands)];
  if (id == 0) {
    id = new_id();
    add(Section::Declarations, op, joined({id}, operands));
  }
  return id;
}

uint32_t Builder::constant(spv::Op op, uint32_t type, const Words& operands) {
  uint32_t& id = declared_[joined({std::to_underlying(op), type}, operands)];
  if (id == 0) {
    id = new_id();
    add(Section::Declarations, op, joined({type, id}, operands));
  }
  return id;
}

uint32_t Builder::scalar_type(DType dtype) {
  const ScalarForm& form =
      *std::ranges::find(kScalarForms, stored_dtype(dtype), &ScalarForm::dtype);
  if (form.capability) capabilities_.insert(*form.capability);
  if (!form.extension.empty()) extensions_.insert(form.extension);
  Words operands;
  if (form.width != 0) operands.push_back(form.width);
  if (form.op == spv::Op::OpTypeInt) operands.push_back(0);
  if (form.encoding) operands.push_back(std::to_underlying(*form.encoding));
  return type(form.op, operands);
}

uint32_t Builder::tensor_type(const TensorType& wanted) {
  const TensorType key = {stored_dtype(wanted.dtype), wanted.shape};
  if (const auto known = tensor_types_.find(key); known != tensor_types_.end())
    return known->second;
  const Shape shape = key.shape.empty() ? Shape{1} : key.shape;
  Words operands = {scalar_type(key.dtype), number(std::ssize(shape))};
  // A type has either every dimension or only a rank.
  if (is_static(shape)) {
    const uint32_t array = type(spv::Op::OpTypeArray, {scalar_type(DType::Int32), operands[1]});
    // The shape is never shared, which keeps rank 0 apart from [1].
    Words composite = {array, new_id()};
    for (const int64_t size : shape) composite.push_back(number(size));
    add(Section::Declarations, spv::Op::OpConstantComposite, composite);
    operands.push_back(composite[1]);
  }
  const uint32_t id = type(spv::Op::OpTypeTensorARM, operands);
  if (key.shape.empty()) set_name(id, kRankZeroName);
  return tensor_types_[key] = id;
}

uint32_t Builder::scalar(DType dtype, int64_t bits) {
  const uint32_t type = scalar_type(dtype);
  if (dtype == DType::Bool) {
    return constant(bits != 0 ? spv::Op::OpConstantTrue : spv::Op::OpConstantFalse, type, {});
  }
  const size_t size = size_bytes(stored_dtype(dtype));
  Words words(size > sizeof(uint32_t) ? 2 : 1);
  std::memcpy(words.data(), &bits, size);
  return constant(spv::Op::OpConstant, type, words);
}

// Never OpConstantNull or a replicated composite: Arm's emulation layer does not take the first
// everywhere, and the second needs a device feature.
uint32_t Builder::inline_tensor(const Tensor& tensor) {
  const auto& [dtype, shape] = tensor.type;
  Words parts;
  if (shape.size() <= 1) {
    for (const int64_t bits : tensor.integers()) parts.push_back(scalar(dtype, bits));
  } else {
    const TensorType row = {dtype, {shape.begin() + 1, shape.end()}};
    const size_t row_bytes = row.size_bytes();
    for (size_t offset = 0; offset < tensor.data.size(); offset += row_bytes) {
      parts.push_back(inline_tensor({row, tensor.data.slice(offset, row_bytes)}));
    }
  }
  return constant(spv::Op::OpConstantComposite, tensor_type(tensor.type), parts);
}

uint32_t Builder::byte_array(Bytes bytes) {
  const Words array = {scalar_type(DType::Int8), number(std::ssize(bytes))};
  Words parts;
  for (const uint8_t byte : bytes) parts.push_back(scalar(DType::Int8, byte));
  return constant(spv::Op::OpConstantComposite, type(spv::Op::OpTypeArray, array), parts);
}

Words Builder::finish() const {
  Words words = {spv::MagicNumber, kVersion, 0, bound_, 0};
  for (const spv::Capability capability : capabilities_) {
    append_instruction(words, spv::Op::OpCapability, {std::to_underlying(capability)});
  }
  for (const std::string_view extension : extensions_) {
    append_instruction(words, spv::Op::OpExtension, string_words(extension));
  }
  for (const auto& [section, instructions] : sections_) words.append_range(instructions);
  return words;
}

}  // namespace tosac::spirv
