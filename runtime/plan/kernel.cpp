#include "runtime/plan/kernel.h"

#include <algorithm>

#include "base/sizes.h"
#include "runtime/plan/lowering.h"

namespace tosac::plan {
namespace {

Expr literal_element(ExprBuilder& b, DType type, int64_t value) {
  if (type != DType::Int48) return b.integer(value);
  return b.call("ivec2", Type::Wide, {b.integer(value), b.integer(value >> 32)});
}

}  // namespace

int64_t Storage::size_bytes() const { return round_up(type.size_bytes(), kBufferGranule); }

Kernel::Kernel(const Graph& graph, std::span<const Storage> storages, const Task& task)
    : graph_(graph), storages_(storages), task_(task), windows_{{task.target}} {}

std::vector<uint32_t> Kernel::key(ValueId id, const Coord& at) {
  std::vector<uint32_t> key = {id.index};
  for (const Index& index : at) key.push_back(index.expr(builder_).id);
  return key;
}

Expr Kernel::value(ValueId id, const Coord& at) {
  std::vector<uint32_t> place = key(id, at);
  if (const auto found = known_.find(place); found != known_.end()) return found->second;
  const Expr element = compute(id, at);
  known_.emplace(std::move(place), element);
  return element;
}

void Kernel::define(ValueId id, const Coord& at, Expr element) { known_[key(id, at)] = element; }

Expr Kernel::compute(ValueId id, const Coord& at) {
  if (const auto source = task_.sources.find(id); source != task_.sources.end()) {
    const Storage& storage = storages_[source->second.index];
    const Table whole = {.dtype = storage.type.dtype, .words = storage.size_bytes() / 4};
    return load(source->second, whole, flatten(at, storage.type.shape));
  }
  if (graph_.is_constant(id)) return constant(id, flatten(at, graph_.type(id).shape));
  const auto producer = std::ranges::find(
      task_.nodes, id, [&](NodeId node) { return graph_.node(node).results.front(); });
  CHECK(producer != task_.nodes.end());
  const NodeView node(graph_, graph_.node(*producer));
  switch (info(node.op()).fusion) {
    case Fusion::Elementwise: return lower_elementwise(*this, node, at);
    case Fusion::View: return lower_view(*this, node, at);
    case Fusion::Sample: return lower_sample(*this, node, at);
    case Fusion::Reduction: return lower_reduction(*this, node, at);
    case Fusion::Contraction:
    case Fusion::None: break;
  }
  check_failed("an operator that is evaluated element by element");
}

Expr Kernel::constant(ValueId id, const Index& offset) {
  const Tensor tensor = graph_.constant(id);
  auto table = tables_.find(id);
  if (offset.is_constant() || (table == tables_.end() && tensor.is_splat())) {
    const int64_t position =
        std::clamp<int64_t>(offset.constant(), 0, tensor.type.element_count() - 1);
    return literal_element(builder_, tensor.type.dtype, tensor.integer(position));
  }
  if (table == tables_.end()) table = tables_.emplace(id, add_table(tensor)).first;
  return lookup(table->second, offset);
}

Table Kernel::add_table(const Tensor& contents) {
  const int64_t size = round_up(contents.type.size_bytes(), kBufferGranule);
  Table table = {contents.type.dtype, std::ssize(constants_) / 4, size / 4, {INT64_MAX, INT64_MIN}};
  for (int64_t i = contents.type.element_count(); i-- > 0;) {
    const int64_t element = contents.integer(i);
    table.range = {std::min(table.range.low, element), std::max(table.range.high, element)};
  }
  // The padding repeats the last element, so that the range holds for it too.
  const Bytes bytes = contents.data.view();
  const Bytes last = bytes.last(size_bytes(table.dtype));
  constants_.insert(constants_.end(), bytes.begin(), bytes.end());
  while (constants_.size() % kBufferGranule != 0) {
    constants_.insert(constants_.end(), last.begin(), last.end());
  }
  return table;
}

Expr Kernel::lookup(const Table& table, const Index& position) {
  const Expr element = load({}, table, position);
  return element.type() == Type::Int ? builder_.bounded(element, table.range) : element;
}

Expr Kernel::lookup(const std::vector<int64_t>& values, const Index& position) {
  auto table = lists_.find(values);
  if (table == lists_.end()) {
    const Tensor contents = ints_attribute(values);
    if (contents.is_splat()) return builder_.integer(values.front());
    table = lists_.emplace(values, add_table(contents)).first;
  }
  return lookup(table->second, position);
}

Expr Kernel::load(StorageId storage, const Table& table, const Index& offset) {
  if (table.dtype == DType::Int48) {
    return builder_.call(
        "ivec2", Type::Wide,
        {load_word(storage, table, offset * 2), load_word(storage, table, offset * 2 + 1)});
  }
  const int lanes = per_word(table.dtype);
  const Expr word = load_word(storage, table, offset / lanes);
  if (lanes == 1) return word;
  const Expr element = field(word, (offset % lanes * (32 / lanes)).expr(builder_), 32 / lanes);
  // A caller's true may be any non-zero byte.
  return table.dtype == DType::Bool ? select(equal(element, 0), 0, 1) : element;
}

Expr Kernel::load_word(StorageId storage, const Table& table, const Index& word) {
  const int width = word.steps_by(4) ? 4 : 1;
  const Index unit = clamp(word / width, 0, table.words / width - 1) + table.first_word / width;
  const Expr loaded = builder_.make(Fn::Load, width == 4 ? Type::Quad : Type::Int,
                                    {unit.expr(builder_)}, touch(storage, unit.range(), 4 * width));
  if (width == 1) return loaded;
  return builder_.make(Fn::Component, Type::Int, {loaded}, (word % 4).constant());
}

int64_t Kernel::touch(StorageId storage, Range units, int unit_bytes) {
  auto window = std::ranges::find(windows_, storage, &Window::storage);
  if (window == windows_.end()) window = windows_.insert(window, {storage});
  window->begin_bytes = std::min(window->begin_bytes, units.low * unit_bytes);
  window->end_bytes = std::max(window->end_bytes, (units.high + 1) * unit_bytes);
  return window - windows_.begin();
}

void Kernel::store(const Index& offset, std::span<const Expr> elements,
                   std::span<const Expr> conditions) {
  const DType type = target().type.dtype;
  const size_t lanes = per_word(type);
  CHECK(offset.steps_by(lanes) && offset.constant() % per_word(type) == 0);
  std::vector<Expr> words;
  std::vector<Expr> guards;
  for (size_t i = 0; i < elements.size(); i += lanes) {
    if (type == DType::Int48) {
      for (const int half : {0, 1}) {
        words.push_back(builder_.make(Fn::Component, Type::Int, {elements[i]}, half));
      }
    } else {
      words.push_back(pack(elements.subspan(i, std::min(lanes, elements.size() - i)), type));
    }
    guards.resize(words.size(), conditions[i]);
  }
  const Index first = offset * size_bytes(type) / 4;
  for (size_t i = 0; i < words.size();) {
    const Index word = first + static_cast<int64_t>(i);
    const bool quad = word.steps_by(4) && word.constant() % 4 == 0 && i + 4 <= words.size() &&
                      std::ranges::count(std::span(guards).subspan(i, 4), guards[i]) == 4;
    const int width = quad ? 4 : 1;
    if (guards[i].literal() != 0) {
      const Expr value = quad ? builder_.call("ivec4", Type::Quad,
                                              {words[i], words[i + 1], words[i + 2], words[i + 3]})
                              : words[i];
      builder_.make(Fn::Store, Type::Bool, {(word / width).expr(builder_), value, guards[i]},
                    touch(task_.target, (word / width).range(), 4 * width));
    }
    i += width;
  }
}

}  // namespace tosac::plan
