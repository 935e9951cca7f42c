#include "converter/mlir/program.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/limits.h"
#include "base/text.h"
#include "converter/mlir/constants.h"
#include "converter/mlir/dialect.h"
#include "tosa/inference.h"

namespace tosac::mlir {
namespace {

bool has_body(const Operation& function) {
  return function.regions.size() == 1 && !function.regions[0].operations.empty();
}

bool is_public(const Operation& function) {
  const Attribute* visibility = find_attribute(function.attributes, "sym_visibility");
  return visibility == nullptr || unquote(visibility->text) == "public";
}

bool is_default_signature(const Operation& function) {
  const Attribute* names = find_attribute(function.attributes, "tf_saved_model.exported_names");
  return names != nullptr &&
         std::ranges::contains(names->items, "\"serving_default\"", &Attribute::text);
}

}  // namespace

Program::Program(const Module& module, std::vector<std::string>& warnings)
    : module(module),
      warnings(warnings),
      budget_bytes_(expansion_budget(module.source.text().size())) {}

Result<> Program::spend(std::string_view where, size_t bytes) {
  const Result<> spent = spend_expansion(budget_bytes_, bytes, "the splats and calls");
  if (!spent) return at(where, Failure(spent.error()));
  return {};
}

Result<std::string> Program::symbol(const Operation& op, std::string_view attribute) const {
  const Attribute* name = find_attribute(op.attributes, attribute);
  if (name != nullptr && name->kind == Attribute::String) return unquote(name->text);
  return at(op.text, malformed("{} has no {}", op.name, attribute));
}

Result<> Program::declare(const std::vector<Operation>& operations) {
  for (const Operation& op : operations) {
    if (op.name == "builtin.module") {
      for (const Region& region : op.regions) TRY(declare(region.operations));
    } else if (op.name == "tosa.variable") {
      TRY(declare_variable(op));
    } else if (op.name == "func.func") {
      const std::string name = TRY(symbol(op, "sym_name"));
      TRY(spend(op.text, name.size()));
      if (!functions_.emplace(name, &op).second) {
        return at(op.text, malformed("the function {} is defined twice", quote(name)));
      }
    } else {
      return at(op.text, find_op(op.name) != nullptr
                             ? malformed("{} must be inside a func.func", op.name)
                             : refuse_operation(op.name));
    }
  }
  return {};
}

Result<const Operation*> Program::choose_entry() {
  constexpr int kMaxListed = 5;
  std::vector<std::string> names;
  for (const auto& [name, function] : functions_) {
    if (has_body(*function)) names.push_back(name);
  }
  if (names.empty()) return malformed("the file defines no function");
  // Keeps those that pass the test, if any do.
  const auto prefer = [&](const auto& test) {
    if (std::ranges::any_of(names, test)) std::erase_if(names, std::not_fn(test));
  };
  prefer([&](const std::string& name) { return is_public(*functions_[name]); });
  const size_t public_count = names.size();
  prefer([&](const std::string& name) { return name == "main"; });
  prefer([&](const std::string& name) { return is_default_signature(*functions_[name]); });
  if (names.size() > 1) {
    Failure failure = unsupported(
        "the file has {} functions that could be the model, such as {}", names.size(),
        fmt::join(names | std::views::take(kMaxListed) | std::views::transform(quote), ", "));
    failure.error().notes.emplace_back("name one of them @main, or make the others private");
    return failure;
  }
  if (public_count > 1) {
    warnings.push_back(fmt::format("the file has {} public functions, and the model is {}",
                                   public_count, quote(names[0])));
  }
  return functions_[names[0]];
}

Result<const Operation*> Program::declare_all() {
  TRY(declare(module.operations));
  return choose_entry();
}

Result<const Operation*> Program::callee(const Operation& call) const {
  const std::string name = TRY(symbol(call, "callee"));
  const auto found = functions_.find(name);
  if (found != functions_.end() && has_body(*found->second)) return found->second;
  return at(call.text, malformed("the file does not define the function {}", quote(name)));
}

Result<TensorType> Program::tensor_type(const Type& type) const {
  const Result<Element> element = element_of(type);
  if (!element) return at(type.text, Failure(element.error()));
  return TensorType{element->dtype, type.shape};
}

Result<Tensor> Program::constant(const Operation& op, std::string_view name, const Type& type) {
  const Attribute* value = find_attribute(op.attributes, name);
  if (value == nullptr && find_attribute(op.attributes, "value") != nullptr) {
    return at(op.text, refuse_old_dialect(fmt::format("{} has the attribute value", op.name)));
  }
  const TensorType declared = TRY(tensor_type(type));
  if (value == nullptr || !value->type ||
      (value->kind != Attribute::Dense && value->kind != Attribute::Resource)) {
    return at(op.text, malformed("{} needs {} = dense<...> or dense_resource<...>, with a type",
                                 op.name, name));
  }
  const Type& written = *value->type;
  TensorType stored = TRY(tensor_type(written));
  Element element = *element_of(written);
  if (declared.dtype == DType::Shape && !is_float(element.dtype)) {
    stored.dtype = element.dtype = DType::Shape;
  }
  if (written.kind != Type::Tensor || !is_static(stored.shape)) {
    return at(written.text, malformed("the dimensions of a constant must be known"));
  }
  if (stored.dtype != declared.dtype ||
      (type.kind != Type::Unranked && !compatible(stored.shape, declared.shape))) {
    return at(type.text, malformed("the data is {}, but the result is {}", quote(written.text),
                                   quote(type.text)));
  }
  TRY(spend(op.text, stored.size_bytes()));
  TRY(spend(op.text, value->text.size()));
  return decode_constant(module, *value, element, stored.shape);
}

// The generic form gives the element type and the shape apart.
Result<Type> Program::variable_type(const Operation& op) {
  const Attribute* type = find_attribute(op.attributes, "type");
  const Attribute* shape = find_attribute(op.attributes, "var_shape");
  if (type != nullptr && shape != nullptr && shape->type) {
    Type as_shape = *shape->type;
    as_shape.kind = Type::ShapeValue;
    const Tensor sizes = TRY(constant(op, "var_shape", as_shape));
    if (sizes.type.element_count() > kMaxRank ||
        std::ranges::any_of(sizes.integers(), [](int64_t size) { return size < 1; })) {
      return at(shape->text,
                unsupported("a variable must have at most {} dimensions, all known", kMaxRank));
    }
    return Type{Type::Tensor, type->text, type->type ? type->type->element : type->text,
                sizes.integers()};
  }
  if (type == nullptr) type = find_attribute(op.attributes, "initial_value");
  if (type == nullptr || !type->type) return at(op.text, malformed("the variable has no type"));
  return *type->type;
}

Result<> Program::declare_variable(const Operation& op) {
  const bool is_symbol = find_attribute(op.attributes, "name") == nullptr;
  const std::string name = TRY(symbol(op, is_symbol ? "sym_name" : "name"));
  TRY(spend(op.text, name.size()));
  // A function that declares one may be called again.
  if (const auto [entry, is_new] = variable_declarations_.emplace(name, &op); !is_new) {
    if (entry->second == &op) return {};
    return at(op.text, malformed("the variable {} is declared twice", quote(name)));
  }
  const Type type = TRY(variable_type(op));
  if (type.kind == Type::Unranked || !is_static(type.shape)) {
    return at(type.text, unsupported("the dimensions of a variable must be known"));
  }
  Variable variable{.name = name};
  variable.type = TRY(tensor_type(type));
  if (find_attribute(op.attributes, "initial_value") != nullptr) {
    variable.initial = TRY(constant(op, "initial_value", type));
  }
  variables.push_back(std::move(variable));
  return {};
}

}  // namespace tosac::mlir
