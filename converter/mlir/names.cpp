#include "converter/mlir/names.h"

#include <fmt/format.h>

#include <ranges>

namespace tosac::mlir {
namespace {

// Takes the first name, then the first name or line after it. Aliases let locations share parts
// and form cycles, so the search has a fixed number of steps.
struct LocationSearch {
  const Module& module;
  Provenance found;
  bool has_name = false;
  int steps_left = 64;

  void visit(const Attribute& written) {
    const Attribute& location = module.resolve(written);
    if (location.kind == Attribute::File) return visit_file(location);
    if (location.kind == Attribute::Named) {
      (std::exchange(has_name, true) ? found.origin : found.name) = unquote(location.text);
    }
    for (const Attribute& part : location.items) {
      if (--steps_left < 0 || !found.origin.empty()) return;
      visit(part);
    }
  }

  void visit_file(const Attribute& location) {
    found.names_no_line = location.items[0].text == "0";
    if (found.names_no_line) return;
    found.origin = unquote(location.text);
    for (const Attribute& number : location.items) found.origin += fmt::format(":{}", number.text);
  }
};

std::optional<std::string> text_in(const Attribute* attribute) {
  if (attribute == nullptr || attribute->kind != Attribute::String) return std::nullopt;
  return unquote(attribute->text);
}

std::optional<std::string> annotated_name(const Module& module, const Attribute& annotations) {
  for (const std::string_view key : {"ml_program.identifier", "tosa.tensor_name"}) {
    if (auto name = text_in(module.find(annotations.items, key))) return name;
  }
  const Attribute* path = module.find(annotations.items, "tf_saved_model.index_path");
  return path != nullptr && path->items.size() == 1 ? text_in(&path->items[0]) : std::nullopt;
}

}  // namespace

Provenance read_location(const Module& module, const Attribute& location, size_t result,
                         size_t result_count) {
  const Attribute& whole = module.resolve(location);
  const bool is_per_result =
      result_count > 1 && whole.kind == Attribute::Fused && whole.items.size() == result_count;
  LocationSearch search{module};
  search.visit(is_per_result ? whole.items[result] : whole);
  return std::move(search.found);
}

std::vector<std::string> port_names(const Module& module, const Operation& function, Side side,
                                    size_t count) {
  const bool inputs = side == Side::Inputs;
  std::vector<std::string> names;
  if (const Attribute* entry = module.find(function.attributes, "tf.entry_function")) {
    const std::string joined =
        text_in(module.find(entry->items, inputs ? "inputs" : "outputs")).value_or("");
    for (const auto name : std::views::split(joined, ','))
      names.emplace_back(std::string_view(name));
    if (names.size() == count) return names;
  }
  names.resize(count);
  const Attribute* list = module.find(function.attributes, inputs ? "arg_attrs" : "res_attrs");
  for (size_t i = 0; i < count; ++i) {
    const bool annotated = list != nullptr && i < list->items.size();
    const auto name = annotated ? annotated_name(module, list->items[i]) : std::nullopt;
    names[i] = name.value_or(fmt::format("{}_{}", inputs ? "input" : "output", i));
  }
  return names;
}

}  // namespace tosac::mlir
