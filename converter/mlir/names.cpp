#include "converter/mlir/names.h"

#include <fmt/format.h>

#include <ranges>

namespace tosac::mlir {
namespace {

// An alias that is not defined gives itself, as does anything that is not an alias.
const Attribute* resolve(const Module& module, const Attribute* location) {
  if (location->kind != Attribute::Alias) return location;
  const auto found = module.locations.find(location->text);
  return found != module.locations.end() ? &found->second : location;
}

// Takes the first name, then the first name or line after it. Aliases let locations share parts
// and form cycles, so the search has a fixed number of steps.
struct LocationSearch {
  const Module& module;
  Provenance found;
  bool has_name = false;
  int steps_left = 64;

  void visit(const Attribute& written) {
    const Attribute& location = *resolve(module, &written);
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

std::optional<std::string> annotated_name(const Attribute& annotations) {
  for (const std::string_view key : {"ml_program.identifier", "tosa.tensor_name"}) {
    if (auto name = text_in(find_attribute(annotations.items, key))) return name;
  }
  const Attribute* path = find_attribute(annotations.items, "tf_saved_model.index_path");
  return path != nullptr && path->items.size() == 1 ? text_in(&path->items[0]) : std::nullopt;
}

}  // namespace

Provenance read_location(const Module& module, const Attribute& location, size_t result,
                         size_t result_count) {
  const Attribute& whole = *resolve(module, &location);
  const bool is_per_result =
      result_count > 1 && whole.kind == Attribute::Fused && whole.items.size() == result_count;
  LocationSearch search{module};
  search.visit(is_per_result ? whole.items[result] : whole);
  return std::move(search.found);
}

std::vector<std::string> port_names(const Operation& function, Side side, size_t count) {
  const bool inputs = side == Side::Inputs;
  std::vector<std::string> names;
  if (const Attribute* entry = find_attribute(function.attributes, "tf.entry_function")) {
    const std::string joined =
        text_in(find_attribute(entry->items, inputs ? "inputs" : "outputs")).value_or("");
    for (const auto name : std::views::split(joined, ','))
      names.emplace_back(std::string_view(name));
    if (names.size() == count) return names;
  }
  names.resize(count);
  const Attribute* list = find_attribute(function.attributes, inputs ? "arg_attrs" : "res_attrs");
  for (size_t i = 0; i < count; ++i) {
    const bool annotated = list != nullptr && i < list->items.size();
    const auto name = annotated ? annotated_name(list->items[i]) : std::nullopt;
    names[i] = name.value_or(fmt::format("{}_{}", inputs ? "input" : "output", i));
  }
  return names;
}

}  // namespace tosac::mlir
