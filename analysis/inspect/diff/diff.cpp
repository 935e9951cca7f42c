#include "analysis/inspect/diff/diff.h"

#include <algorithm>
#include <map>

#include "analysis/ethosu.h"
#include "base/figures.h"
#include "base/text.h"

namespace tosac::diff {
namespace {

Result<> add_outline(Subject& subject) {
  if (const Model* model = subject.model()) {
    subject.outline = comparable_outline(model->graph);
  } else if (const pte::Program* program = subject.program()) {
    subject.outline = comparable_outline(program->methods[0]);
  } else {
    subject.outline = TRY(within(subject.name, inspect::outline_of(subject.document)));
  }
  return {};
}

// The ports as the file declares them. In a compiled file's outline, an output has the type of the
// layer or call that writes it, which may have another shape.
Outline declared_ports(const Subject& subject) {
  Outline ports = {.activations = subject.outline.activations,
                   .inputs = subject.outline.inputs,
                   .outputs = subject.outline.outputs};
  if (subject.model() != nullptr) return ports;
  for (size_t i = 0; i < ports.outputs.size(); ++i) {
    ports.outputs[i].activation = ports.activations.size();
    if (const ethosu::Executable* executable = subject.executable()) {
      const TensorType type = type_of(executable->outputs[i]);
      ports.activations.push_back(
          {"", std::string(format_as(type.dtype)), type.shape, type.size_bytes()});
    } else {
      const pte::Method& method = subject.program()->methods[0];
      const pte::Tensor& tensor = method.tensors[method.outputs[i]];
      ports.activations.push_back({"", std::string(tensor.dtype), tensor.shape, tensor.size_bytes});
    }
  }
  return ports;
}

std::optional<std::string> compare_bytes(std::string_view what, Bytes a, Bytes b) {
  if (a.size() != b.size())
    return fmt::format("{}: {} -> {} bytes", what, grouped(a.size()), grouped(b.size()));
  size_t count = 0;
  for (size_t i = 0; i < a.size(); ++i) count += a[i] != b[i] ? 1 : 0;
  if (count == 0) return std::nullopt;
  return fmt::format("{}: {} of {} bytes differ", what, grouped(count), grouped(a.size()));
}

std::vector<std::string> compare_executables(const ethosu::Executable& a,
                                             const ethosu::Executable& b) {
  std::vector<std::string> found;
  if (auto text = compare_bytes("command stream", a.payload.view(), b.payload.view()))
    found.push_back(std::move(*text));
  if (auto text = compare_bytes("encoded constants", a.constants.view(), b.constants.view()))
    found.push_back(std::move(*text));
  const auto compare_size = [&](std::string_view what, int64_t x, int64_t y) {
    if (x != y) found.push_back(fmt::format("{}: {} -> {} bytes", what, grouped(x), grouped(y)));
  };
  compare_size("scratch", a.scratch_bytes, b.scratch_bytes);
  if (a.fast_scratch_bytes && b.fast_scratch_bytes)
    compare_size("fast scratch", *a.fast_scratch_bytes, *b.fast_scratch_bytes);
  const auto place = [](const ethosu::IoTensor& port) {
    return std::pair(port.region, port.offset_bytes);
  };
  if (!std::ranges::equal(a.inputs, b.inputs, {}, place, place) ||
      !std::ranges::equal(a.outputs, b.outputs, {}, place, place)) {
    found.emplace_back("the inputs or outputs lie elsewhere in memory");
  }
  return found;
}

// They say how a payload was made and where it lies, and are no part of the model.
void compare_packaging(size_t number, const pte::Delegate& a, const pte::Delegate& b,
                       std::vector<std::string>& found) {
  std::map<std::string_view, std::array<std::string, 2>> specs;
  for (size_t side = 0; const pte::Delegate* delegate : {&a, &b}) {
    for (const auto& [key, value] : delegate->specs) {
      std::string& text = specs[key][side];
      text += fmt::format("{}'{}'", text.empty() ? "" : " ", printable(value));
    }
    ++side;
  }
  for (const auto& [key, texts] : specs) {
    const auto& [x, y] = texts;
    if (x == y) continue;
    found.push_back(fmt::format("delegate {}, compile spec {}: {} -> {}", number, excerpt(key),
                                x.empty() ? "none" : x, y.empty() ? "none" : y));
  }
  if (a.is_in_segment != b.is_in_segment) {
    found.push_back(
        fmt::format("delegate {}: {}", number,
                    a.is_in_segment ? "in a segment -> inline" : "inline -> in a segment"));
  }
}

// Returns whether it could read both.
Result<bool> compare_payloads(size_t call, size_t in_a, size_t in_b, const PassOptions& passes,
                              Diff& diff) {
  const SharedBytes& a = diff.a.program()->methods[0].delegates[in_a].payload;
  const SharedBytes& b = diff.b.program()->methods[0].delegates[in_b].payload;
  Result<inspect::Document> of_a = inspect::open_document(a);
  Result<inspect::Document> of_b = inspect::open_document(b);
  // Another back end's payload is only bytes, and the outline has their hash.
  if (!of_a || !of_b || std::holds_alternative<pte::Program>(of_a->contents) ||
      of_a->contents.index() != of_b->contents.index()) {
    return false;
  }
  Diff payloads = TRY(compare({fmt::format("{}#{}", diff.a.name, in_a), std::move(*of_a)},
                              {fmt::format("{}#{}", diff.b.name, in_b), std::move(*of_b)}, passes));
  payloads.call = call;
  diff.delegates.push_back(std::move(payloads));
  return true;
}

bool return_equal_literals(const pte::Method& a, const pte::Method& b) {
  const auto key = [](const pte::Literal& each) { return std::tie(each.position, each.text); };
  return std::ranges::equal(a.literals, b.literals, {}, key, key);
}

bool has_external_constants(const pte::Program& program) {
  return std::ranges::any_of(program.methods, [](const pte::Method& method) {
    return std::ranges::any_of(
        method.tensors, [](const pte::Tensor& each) { return each.is_constant && !each.data; });
  });
}

// An application calls these by name.
void compare_methods(std::span<const pte::Method> a, std::span<const pte::Method> b,
                     std::vector<std::string>& found) {
  if (a[0].name != b[0].name)
    found.push_back(fmt::format("the main method: {} -> {}", quote(a[0].name), quote(b[0].name)));
  if (!return_equal_literals(a[0], b[0]))
    found.emplace_back("the main method returns other numbers or strings");
  std::map<std::string_view, std::array<const pte::Method*, 2>> methods;
  for (const pte::Method& method : a.subspan(1)) methods[method.name][0] = &method;
  for (const pte::Method& method : b.subspan(1)) methods[method.name][1] = &method;
  for (const auto& [name, pair] : methods) {
    const auto [of_a, of_b] = pair;
    if (of_a == nullptr || of_b == nullptr) {
      found.push_back(
          fmt::format("method {} is {}", quote(name), of_a == nullptr ? "added" : "removed"));
    } else if (!find_changes(comparable_outline(*of_a), comparable_outline(*of_b)).empty() ||
               !return_equal_literals(*of_a, *of_b)) {
      found.push_back(fmt::format("method {} differs", quote(name)));
    }
  }
}

Result<> compare_programs(const PassOptions& passes, Diff& diff) {
  const std::vector<pte::Method>& a = diff.a.program()->methods;
  const std::vector<pte::Method>& b = diff.b.program()->methods;
  // A delegate may be called more than once.
  std::map<std::pair<size_t, size_t>, bool> pairs;
  std::vector<bool> is_compared(diff.a.outline.operators.size());
  for (size_t i = 0; i < a[0].calls.size(); ++i) {
    const std::optional<size_t> partner = diff.changes.matching.operators.in_b[i];
    const std::optional<size_t> in_a = a[0].calls[i].delegate;
    const std::optional<size_t> in_b =
        partner && *partner < b[0].calls.size() ? b[0].calls[*partner].delegate : std::nullopt;
    if (!in_a || !in_b) continue;
    const auto [pair, is_new] = pairs.try_emplace({*in_a, *in_b});
    if (is_new) {
      pair->second = TRY(compare_payloads(i, *in_a, *in_b, passes, diff));
      compare_packaging(*in_a, a[0].delegates[*in_a], b[0].delegates[*in_b],
                        diff.other_differences);
    }
    is_compared[i] = pair->second;
  }
  for (Entry& entry : diff.changes.operators) {
    if (entry.a && is_compared[*entry.a])
      std::erase_if(entry.changes, [](const Change& each) { return each.what == "payload"; });
  }
  std::erase_if(diff.changes.operators, std::mem_fn(&Entry::is_unchanged));
  compare_methods(a, b, diff.other_differences);
  if (diff.is_same() && diff.a.document.file != diff.b.document.file) {
    diff.other_differences.emplace_back(
        "their bytes differ in something that tosac does not compare, such as the memory plan, a "
        "dim order or a buffer's initial value");
  }
  if (has_external_constants(*diff.a.program()) || has_external_constants(*diff.b.program()))
    diff.notes.emplace_back("Constants that lie in other files were not compared.");
  return {};
}

// They are no part of the structure, but `--input NAME=FILE` goes by them.
void note_renamed_ports(Diff& diff) {
  const auto count = [&](auto list, const Pairing& pairing) {
    size_t renamed = 0;
    for (size_t i = 0; const std::optional<size_t> partner : pairing.in_b) {
      const std::string& name = (diff.a.outline.*list)[i++].name;
      if (partner && name != (diff.b.outline.*list)[*partner].name) ++renamed;
    }
    return renamed;
  };
  const size_t renamed = count(&Outline::inputs, diff.changes.matching.inputs) +
                         count(&Outline::outputs, diff.changes.matching.outputs);
  if (renamed > 0) {
    diff.notes.push_back(
        fmt::format("Names count for nothing here, and differ for {}.", counted(renamed, "port")));
  }
}

void note_lost_state(Diff& diff) {
  const auto has_initial_values = [](const Subject& subject) {
    return std::ranges::any_of(subject.model()->graph.variables,
                               [](const Variable& each) { return each.initial.has_value(); });
  };
  if (diff.transforms && has_initial_values(diff.a) != has_initial_values(diff.b)) {
    diff.notes.emplace_back(
        "One has ports in place of variables, so their initial values were not compared.");
  }
}

}  // namespace

int64_t Subject::macs() const {
  int64_t total = 0;
  for (const Operator& op : outline.operators) total += std::min(op.macs, INT64_MAX - total);
  return total;
}

bool Diff::has_equal_outputs() const {
  return run && std::ranges::all_of(run->outputs, &TensorError::is_identical);
}

bool Diff::has_opaque_change() const {
  return a.program() != nullptr && std::ranges::any_of(changes.operators, [](const Entry& entry) {
           return std::ranges::contains(entry.changes, "payload", &Change::what);
         });
}

bool Diff::agrees() const {
  if ((run || !is_same_kind) && !has_equal_outputs()) return false;
  return changes.empty() && other_differences.empty() &&
         std::ranges::all_of(delegates, &Diff::is_same);
}

bool Diff::affects(Aspect aspect) const {
  return changes.affects(aspect) ||
         std::ranges::any_of(delegates, [&](const Diff& each) { return each.affects(aspect); });
}

Result<Diff> compare(Subject a, Subject b, const PassOptions& passes) {
  TRY(add_outline(a));
  TRY(add_outline(b));
  Diff diff = {std::move(a), std::move(b)};
  const Outline& of_a = diff.a.outline;
  const Outline& of_b = diff.b.outline;
  diff.is_same_kind = diff.a.document.contents.index() == diff.b.document.contents.index();
  if (!diff.is_same_kind) {
    diff.changes = find_port_changes(declared_ports(diff.a), declared_ports(diff.b));
    diff.changes.matching = match_ports(of_a, of_b);
    return diff;
  }
  diff.changes = find_changes(of_a, of_b);
  if (diff.a.model() == nullptr)
    retype_outputs(declared_ports(diff.a), declared_ports(diff.b), diff.changes);

  if (diff.a.executable() != nullptr) {
    diff.other_differences = compare_executables(*diff.a.executable(), *diff.b.executable());
  } else if (diff.a.program() != nullptr) {
    TRY(compare_programs(passes, diff));
  } else {
    diff.quantisation = find_quantisation(of_a, of_b, diff.changes.matching);
    if (!diff.quantisation && !diff.changes.empty())
      diff.transforms = find_transforms(*diff.a.model(), of_a, *diff.b.model(), of_b, passes);
    note_lost_state(diff);
    // The summary of a quantisation has no room for it.
    if (!diff.quantisation) note_renamed_ports(diff);
  }
  return diff;
}

}  // namespace tosac::diff
