#include "converter/mlir/op_attributes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "converter/mlir/constants.h"
#include "converter/mlir/dialect.h"
#include "tosa/flatbuffer/schema.h"

namespace tosac::mlir {
namespace {

constexpr size_t kMaxWarnings = 5;

// What 1.0 renamed or made into operands.
constexpr std::string_view kOldAttributes[] = {
    "border",    "double_round", "input1_zp", "input_zp",  "max_fp",
    "max_int",   "min_fp",       "min_int",   "multiples", "multiplier",
    "new_shape", "offset",       "out_shape", "output_zp", "quantization_info",
    "scale",     "shift",        "size",      "start"};

// Attributes hold quantities, so a value cannot wrap as the bits of a signless element may.
Result<int64_t> read_integer(const Attribute& attribute, DType dtype) {
  if (attribute.kind != Attribute::Number) return malformed("must be an integer");
  const int64_t value = TRY(parse_element(attribute.text, {"i64", DType::Shape}));
  if (value < min_value(dtype) || value > max_value(dtype) ||
      (value < 0 && !attribute.text.starts_with('-'))) {
    return malformed("{} does not fit in {}", excerpt(attribute.text), element_for(dtype).name);
  }
  return value;
}

Result<Tensor> read_integers(const Attribute& attribute) {
  if (attribute.kind != Attribute::List) return malformed("must be a list of integers");
  std::vector<int64_t> values;
  values.reserve(attribute.items.size());
  for (const Attribute& item : attribute.items) {
    values.push_back(TRY(read_integer(item, DType::Int32)));
  }
  return ints_attribute(values);
}

Result<bool> read_flag(const Attribute& attribute) {
  if (attribute.kind == Attribute::Unit) return true;
  if (attribute.kind != Attribute::Word && attribute.kind != Attribute::Number) {
    return malformed("must be true or false");
  }
  return TRY(parse_element(attribute.text, element_for(DType::Bool))) != 0;
}

Result<Tensor> read_bound(const Attribute& attribute, DType dtype) {
  const Element* written = attribute.type ? find_element(attribute.type->element) : nullptr;
  if (attribute.kind != Attribute::Number) return malformed("must be a number");
  if (attribute.type && (written == nullptr || written->dtype != dtype)) {
    return malformed("is {}, but the input is {}", quote(attribute.type->text),
                     element_for(dtype).name);
  }
  const Result<int64_t> bits =
      written != nullptr || is_float(dtype)
          ? parse_element(attribute.text, written != nullptr ? *written : element_for(dtype))
          : read_integer(attribute, dtype);
  // A ReLU in f64 has the largest f64 as its bound, and no narrowed value reaches that.
  if (!bits && bits.error().code == Code::Unsupported && is_float(dtype) &&
      attribute.text.contains('.')) {
    return real_tensor({dtype, {}}, {attribute.text.starts_with('-') ? -HUGE_VAL : HUGE_VAL});
  }
  const int64_t value = TRY(bits);
  return integer_tensor({dtype, {}}, {value});
}

Result<Tensor> read_acc_type(const Attribute& attribute) {
  const Element* element = find_element(attribute.type ? attribute.type->element : attribute.text);
  for (const AccType type : {AccType::Int32, AccType::Fp16, AccType::Fp32, AccType::Int48}) {
    if (element != nullptr && dtype_of(type) == element->dtype) return enum_attribute(type);
  }
  return malformed("is {}, but must be i32, i48, f16 or f32", quote(attribute.text));
}

Result<Tensor> read_enumerator(const Attribute& attribute, Kind kind) {
  const auto names = flatbuffer::enumerator_names(kind);
  std::string word = unquote(attribute.text);
  if (word == "NEAREST_NEIGHBOR") word = "NEAREST";
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) {
    return malformed("is {}, but must be one of: {}", quote(word), fmt::join(names, ", "));
  }
  return int_attribute(found - names.begin() + 1);
}

Result<Tensor> read_attribute(const Attribute* attribute, const Operand& operand, DType dtype) {
  if (attribute == nullptr) {
    if (operand.arg == Arg::NanMode) return enum_attribute(NanMode::Propagate);
    if (operand.arg == Arg::LocalBound) return bool_attribute(false);
    return malformed("is missing");
  }
  if (operand.kind == Kind::Int) return int_attribute(TRY(read_integer(*attribute, DType::Int32)));
  if (operand.kind == Kind::Ints) return read_integers(*attribute);
  if (operand.kind == Kind::Bool) return bool_attribute(TRY(read_flag(*attribute)));
  if (operand.kind == Kind::Element) return read_bound(*attribute, dtype);
  if (operand.kind == Kind::AccType) return read_acc_type(*attribute);
  if (operand.kind != Kind::String) return read_enumerator(*attribute, operand.kind);
  if (attribute->kind != Attribute::String) return malformed("must be a string");
  return string_attribute(unquote(attribute->text));
}

// Files that were brought up to 1.0 may still carry an old attribute, which MLIR ignores.
Result<> check_dialect_version(const Operation& op, const OpInfo& row) {
  const size_t inputs = row.operands.size() - row.attribute_count();
  const size_t tensors = std::ranges::count(row.operands, Kind::Tensor, &Operand::kind);
  const bool lacks_operands = !row.has_list() && op.operands.size() < inputs;
  const bool lacks_bounds =
      row.op == Op::Clamp && find_attribute(op.attributes, "min_val") == nullptr;
  for (const Attribute& attribute : op.attributes) {
    if ((lacks_operands || lacks_bounds) && std::ranges::contains(kOldAttributes, attribute.name)) {
      return refuse_old_dialect(fmt::format("{} has the attribute {}", op.name, attribute.name));
    }
  }
  if ((lacks_operands && op.operands.size() == tensors) ||
      (row.op == Op::Transpose && op.operands.size() == 2)) {
    return refuse_old_dialect(
        fmt::format("{} has {} operands, and not {}", op.name, op.operands.size(), inputs));
  }
  return {};
}

Result<> skip_attribute(const Module& module, const Operation& op, const Attribute& attribute,
                        std::vector<std::string>& warnings) {
  if (attribute.name == "input_unsigned" && op.name == "tosa.cast") {
    if (!TRY(read_flag(attribute))) return {};
    return unsupported("belongs to TOSA 1.1, and only 1.0 is supported");
  }
  if (attribute.is_property) return unsupported("is not an attribute of it in TOSA 1.0");
  if (!attribute.name.contains('.') && warnings.size() < kMaxWarnings) {
    warnings.push_back(fmt::format("{}: {} has no attribute {} in TOSA 1.0, so it is ignored",
                                   module.source.position(op.text), op.name,
                                   quote(attribute.name)));
  }
  return {};
}

}  // namespace

Result<std::vector<Tensor>> read_attributes(const Module& module, const Operation& op,
                                            const OpInfo& row, DType input_dtype,
                                            std::vector<std::string>& warnings) {
  if (const Result<> current = check_dialect_version(op, row); !current) {
    return module.source.locate(op.text, Failure(current.error()));
  }
  const auto blame = [&](std::string_view where, std::string_view name, const Diagnostic& problem) {
    return module.source.locate(
        where, Failure(problem.within(fmt::format("{}: {}", op.name, excerpt(name)))));
  };
  const auto operands = row.operands.first(row.attribute_count());
  std::vector<const Attribute*> given(operands.size());
  for (const Attribute& attribute : op.attributes) {
    const auto found = std::ranges::find(operands, attribute.name,
                                         [](const Operand& entry) { return format_as(entry.arg); });
    Result<> taken;
    if (found == operands.end()) {
      taken = skip_attribute(module, op, attribute, warnings);
    } else if (std::exchange(given[found - operands.begin()], &attribute)) {
      taken = malformed("is given twice");
    }
    if (!taken) return blame(attribute.text, attribute.name, taken.error());
  }
  std::vector<Tensor> values;
  for (size_t i = 0; i < operands.size(); ++i) {
    Result<Tensor> value = read_attribute(given[i], operands[i], input_dtype);
    if (!value) {
      return blame(given[i] != nullptr ? given[i]->text : op.text, format_as(operands[i].arg),
                   value.error());
    }
    values.push_back(*std::move(value));
  }
  return values;
}

}  // namespace tosac::mlir
