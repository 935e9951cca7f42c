#include "analysis/inspect/diff/changes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "base/figures.h"
#include "base/text.h"

namespace tosac::diff {
namespace {

std::string number_text(double value) {
  return value == std::floor(value) && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value)
                                                              : fmt::format("{:.9g}", value);
}

// A property's numbers.
struct Numbers {
  const Property& property;
  Shape shape = property.data ? property.data->type.shape : Shape{std::ssize(property.reals)};
  int64_t count = element_count(shape);

  double operator[](int64_t index) const {
    if (count == 1) index = 0;
    return property.data ? property.data->real(index) : property.reals[index];
  }
};

std::optional<ValueChange> compare_values(const Property& of_a, const Property& of_b) {
  if (of_a.data.has_value() != of_b.data.has_value()) return std::nullopt;
  if (of_a.data && is_float(of_a.data->type.dtype) != is_float(of_b.data->type.dtype))
    return std::nullopt;
  const Numbers a = {of_a};
  const Numbers b = {of_b};
  if (a.count == 0 || b.count == 0 || (a.shape != b.shape && a.count != 1 && b.count != 1))
    return std::nullopt;
  ValueChange change = {std::max(a.count, b.count)};
  double squares = 0;
  double squared_differences = 0;
  std::pair<double, int64_t> most = {-1, 0};
  for (int64_t i = 0; i < change.elements; ++i) {
    const double x = a[i];
    const double y = b[i];
    if (std::isfinite(x)) squares += x * x;
    if ((x == y && std::signbit(x) == std::signbit(y)) || (std::isnan(x) && std::isnan(y)))
      continue;
    ++change.differing;
    const double difference = std::isnan(x - y) ? INFINITY : std::abs(x - y);
    squared_differences += difference * difference;
    if (difference > most.first) most = {difference, i};
  }
  if (squared_differences > 0) change.relative_rms = std::sqrt(squared_differences / squares);
  change.index = coordinates(a.count == 1 ? b.shape : a.shape, most.second);
  change.a = a[most.second];
  change.b = b[most.second];
  return change;
}

std::string types_of(const Outline& outline, std::span<const size_t> activations) {
  std::vector<std::string> types;
  types.reserve(activations.size());
  for (const size_t index : activations) types.push_back(outline.activations[index].type());
  return fmt::format("{}", fmt::join(types, ", "));
}

// What each activation is called where an operator reads it.
std::vector<std::string> source_names(const Outline& outline) {
  std::vector<std::string> names(outline.activations.size(), "a constant");
  for (size_t i = 0; i < outline.inputs.size(); ++i)
    names[outline.inputs[i].activation] = fmt::format("input {}", i);
  for (const Operator& op : outline.operators) {
    for (size_t i = 0; i < op.outputs.size(); ++i)
      names[op.outputs[i]] = op.label() + (i == 0 ? "" : fmt::format(" result {}", i));
  }
  return names;
}

// Long texts, such as shaders, may start alike. These start shortly before they differ.
void show_where_texts_part(std::string_view a, std::string_view b, Change& change) {
  constexpr size_t kContext = 24;
  const size_t at = std::ranges::mismatch(a, b).in1 - a.begin();
  if (at <= 2 * kContext) return;
  const auto part = [&](std::string_view text) {
    return fmt::format("...{}{}", quote(text.substr(at - kContext, 3 * kContext)),
                       text.size() > at + 2 * kContext ? "..." : "");
  };
  change.a = part(a);
  change.b = part(b);
}

class Comparer {
 public:
  Comparer(const Outline& a, const Outline& b) : a_(a), b_(b) {}

  std::vector<Change> operators(size_t in_a, size_t in_b, bool is_rewired) {
    const Operator& a = a_.operators[in_a];
    const Operator& b = b_.operators[in_b];
    std::vector<Change> changes;
    add_type_change(a.outputs, b.outputs, changes);
    if (is_rewired) changes.push_back(rewiring(a.inputs, b.inputs));
    const auto counterpart = [](const Operator& own, size_t i, const Operator& other) {
      const std::string& name = own.properties[i].name;
      const bool is_in_step = i < other.properties.size() && other.properties[i].name == name;
      return is_in_step ? &other.properties[i] : find_property(other, name);
    };
    for (size_t i = 0; const Property& property : a.properties) {
      if (const Property* other = counterpart(a, i++, b)) {
        add_property_change(property, *other, aspect_of(a_, a, property), changes);
      } else {
        changes.push_back({printable(property.name), Aspect::Structure, property.text});
      }
    }
    for (size_t i = 0; const Property& property : b.properties) {
      if (counterpart(b, i++, a) == nullptr)
        changes.push_back({printable(property.name), Aspect::Structure, "", property.text});
    }
    if (std::ranges::contains(changes, "scale", &Change::what))
      std::erase_if(changes, [](const Change& each) { return each.what == "shift"; });
    return changes;
  }

  std::vector<Change> ports(std::vector<inspect::Terminal> Outline::* list, size_t in_a,
                            size_t in_b, bool is_rewired) {
    const std::span a(&(a_.*list)[in_a].activation, 1);
    const std::span b(&(b_.*list)[in_b].activation, 1);
    std::vector<Change> changes;
    add_type_change(a, b, changes);
    if (in_a != in_b)
      changes.push_back(
          {"position", Aspect::Structure, std::to_string(in_a), std::to_string(in_b)});
    if (is_rewired) changes.push_back(rewiring(a, b));
    return changes;
  }

 private:
  void add_type_change(std::span<const size_t> a, std::span<const size_t> b,
                       std::vector<Change>& changes) const {
    const auto has_same_shape = [&](size_t x, size_t y) {
      return a_.activations[x].shape == b_.activations[y].shape;
    };
    const auto is_same = [&](size_t x, size_t y) {
      return a_.activations[x].dtype == b_.activations[y].dtype && has_same_shape(x, y);
    };
    if (std::ranges::equal(a, b, is_same)) return;
    changes.push_back({"type", Aspect::Structure, types_of(a_, a), types_of(b_, b), std::nullopt,
                       std::ranges::equal(a, b, has_same_shape)});
  }

  Change rewiring(std::span<const size_t> a, std::span<const size_t> b) {
    if (sources_[0].empty()) sources_ = {source_names(a_), source_names(b_)};
    const auto list = [&](int side, std::span<const size_t> activations) {
      std::string text;
      for (const size_t index : activations)
        text += (text.empty() ? "" : ", ") + sources_[side][index];
      return text;
    };
    return {"inputs", Aspect::Structure, list(0, a), list(1, b)};
  }

  void add_property_change(const Property& a, const Property& b, Aspect aspect,
                           std::vector<Change>& changes) {
    const bool has_numbers = a.data || b.data || !a.reals.empty() || !b.reals.empty();
    const bool has_same_reals = std::ranges::equal(a.reals, b.reals, [](double x, double y) {
      return x == y || (std::isnan(x) && std::isnan(y));
    });
    if (has_numbers ? has_same_reals && is_same_data(a, b) : a.text == b.text) return;
    Change change = {printable(a.name), aspect, a.text, b.text};
    if (has_numbers && a.role != Property::Role::Attribute) change.values = values_of(a, b);
    if (!a.is_numeric && a.data && b.data)
      show_where_texts_part(text_of(a.data->data.view()), text_of(b.data->data.view()), change);
    // A bias may be one number or one per channel, but other weights' types are the layer's.
    if (a.data && b.data && a.data->type != b.data->type && aspect != Aspect::Quantisation &&
        (a.role != Property::Role::Bias || a.data->type.dtype != b.data->type.dtype)) {
      change.aspect = Aspect::Structure;
    }
    change.is_retyping =
        a.name == "acc_type" ||
        (a.data && b.data && a.data->type.dtype != b.data->type.dtype &&
         (a.role == Property::Role::Bias || a.data->type.shape == b.data->type.shape));
    changes.push_back(std::move(change));
  }

  // A large constant may have thousands of users, so these two remember their answers.
  using Key = std::tuple<const uint8_t*, const uint8_t*, TensorType, TensorType>;

  static std::optional<Key> key_of(const Property& a, const Property& b) {
    constexpr size_t kLargeBytes = 256;
    if (!a.data || !b.data || a.data->data.size() < kLargeBytes) return std::nullopt;
    return Key{a.data->data.data(), b.data->data.data(), a.data->type, b.data->type};
  }

  bool is_same_data(const Property& a, const Property& b) {
    const std::optional<Key> key = key_of(a, b);
    if (!key) return a.data == b.data;
    const auto [entry, is_new] = equalities_.try_emplace(*key);
    if (is_new) entry->second = a.data == b.data;
    return entry->second;
  }

  std::optional<ValueChange> values_of(const Property& a, const Property& b) {
    const std::optional<Key> key = key_of(a, b);
    if (!key) return compare_values(a, b);
    const auto [entry, is_new] = values_.try_emplace(*key);
    if (is_new) entry->second = compare_values(a, b);
    return entry->second;
  }

  const Outline& a_;
  const Outline& b_;
  std::array<std::vector<std::string>, 2> sources_;
  std::map<Key, bool> equalities_;
  std::map<Key, std::optional<ValueChange>> values_;
};

template <typename Compare>
std::vector<Entry> entries_of(const Pairing& pairing, const Compare& compare) {
  std::vector<Entry> entries = merged_order(pairing);
  for (Entry& entry : entries) {
    if (entry.a && entry.b)
      entry.changes = compare(*entry.a, *entry.b, pairing.is_rewired[*entry.a]);
  }
  std::erase_if(entries, std::mem_fn(&Entry::is_unchanged));
  return entries;
}

}  // namespace

std::string Change::text() const {
  if (!values || values->elements == 1 || values->differing == 0)
    return fmt::format("{} -> {}", a.empty() ? "none" : a, b.empty() ? "none" : b);
  const std::string rms = std::isfinite(values->relative_rms)
                              ? fmt::format(", {:.3g}% RMS", 100 * values->relative_rms)
                              : "";
  return fmt::format("{} of {} differ{}; most at {}: {} -> {}", grouped(values->differing),
                     grouped(values->elements), values->relative_rms >= 10 ? "" : rms,
                     to_string(values->index), number_text(values->a), number_text(values->b));
}

bool Entry::affects(Aspect aspect) const {
  return a && b ? std::ranges::contains(changes, aspect, &Change::aspect)
                : aspect == Aspect::Structure;
}

bool Changes::affects(Aspect aspect) const {
  const auto any = [&](const std::vector<Entry>& entries) {
    return std::ranges::any_of(entries, [&](const Entry& each) { return each.affects(aspect); });
  };
  return any(inputs) || any(operators) || any(outputs);
}

Changes find_changes(const Outline& a, const Outline& b) {
  Changes changes = {match(a, b)};
  Comparer comparer(a, b);
  changes.inputs = entries_of(changes.matching.inputs,
                              std::bind_front(&Comparer::ports, &comparer, &Outline::inputs));
  changes.operators =
      entries_of(changes.matching.operators, std::bind_front(&Comparer::operators, &comparer));
  changes.outputs = entries_of(changes.matching.outputs,
                               std::bind_front(&Comparer::ports, &comparer, &Outline::outputs));
  return changes;
}

Changes find_port_changes(const Outline& a, const Outline& b) {
  const auto compare = [&](std::vector<inspect::Terminal> Outline::* list, size_t in_a, size_t in_b,
                           bool /*is_rewired*/) {
    const Activation& x = a.activations[(a.*list)[in_a].activation];
    const Activation& y = b.activations[(b.*list)[in_b].activation];
    std::vector<Change> changes;
    if (x.size_bytes != y.size_bytes || without_ones(x.shape) != without_ones(y.shape))
      changes.push_back({"type", Aspect::Structure, x.type(), y.type()});
    return changes;
  };
  Changes changes = {match_ports(a, b)};
  changes.inputs = entries_of(changes.matching.inputs, std::bind_front(compare, &Outline::inputs));
  changes.outputs =
      entries_of(changes.matching.outputs, std::bind_front(compare, &Outline::outputs));
  return changes;
}

void retype_outputs(const Outline& a, const Outline& b, Changes& changes) {
  std::vector<std::vector<Change>> earlier(a.outputs.size());
  for (Entry& entry : changes.outputs) {
    std::erase_if(entry.changes, [](const Change& each) { return each.what == "type"; });
    if (entry.a) earlier[*entry.a] = std::move(entry.changes);
  }
  const auto compare = [&](size_t in_a, size_t in_b, bool /*is_rewired*/) {
    const std::string x = a.activations[a.outputs[in_a].activation].type();
    const std::string y = b.activations[b.outputs[in_b].activation].type();
    if (x != y) earlier[in_a].insert(earlier[in_a].begin(), {"type", Aspect::Structure, x, y});
    return std::move(earlier[in_a]);
  };
  changes.outputs = entries_of(changes.matching.outputs, compare);
}

std::vector<Entry> merged_order(const Pairing& pairing) {
  std::vector<Entry> entries;
  size_t next = 0;
  const auto add_removed = [&](size_t end) {
    for (; next < end; ++next) {
      if (!pairing.in_b[next]) entries.push_back({.a = next});
    }
  };
  for (size_t b = 0; b < pairing.in_a.size();) {
    size_t matched = b;
    while (matched < pairing.in_a.size() && !pairing.in_a[matched]) ++matched;
    add_removed(matched < pairing.in_a.size() ? *pairing.in_a[matched] : pairing.in_b.size());
    for (; b < std::min(matched + 1, pairing.in_a.size()); ++b)
      entries.push_back({pairing.in_a[b], b});
  }
  add_removed(pairing.in_b.size());
  return entries;
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace tosac::diff
