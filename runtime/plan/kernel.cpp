#include "runtime/plan/kernel.h"

#include <algorithm>

#include "base/sizes.h"
#include "runtime/plan/lowering.h"

namespace tosac::plan {
namespace {

// A constant up to this size, such as one value per channel, is worth studying and rearranging.
constexpr int64_t kMaxSmallElements = 1 << 14;

Expr literal_element(ExprBuilder& b, DType type, int64_t value) {
  if (type != DType::Int48) return b.integer(value);
  return b.call("ivec2", Type::Wide, {b.integer(value), b.integer(value >> 32)});
}

// Every `step`th element, then their successors, and so on. Each gets a word of its own.
Tensor deinterleave(const Tensor& contents, int64_t step) {
  const int64_t count = contents.type.element_count();
  const int64_t rows = ceil_div(count, step);
  std::vector<int64_t> words(rows * step);
  for (int64_t i = 0; i < rows * step; ++i) {
    words[i % step * rows + i / step] = contents.integer(std::min(i, count - 1));
  }
  return ints_attribute(words);
}

}  // namespace

Kernel::Kernel(const Graph& graph, std::span<const Storage> storages, const Task& task,
               const Launch& launch, const DeviceCaps& caps)
    : graph_(graph), storages_(storages), task_(task) {
  if (launch.simd && caps.row_loads) rows_.emplace(builder_, launch.lanes);
}

std::vector<uint32_t> Kernel::key(ValueId id, const Coord& at) {
  std::vector<uint32_t> key = {id.index};
  for (const Index& index : at) key.push_back(index.expr(builder_).id);
  return key;
}

Expr Kernel::value(ValueId id, const Coord& at) {
  if (id == defined_.first) return defined_.second;
  std::vector<uint32_t> place = key(id, at);
  if (const auto found = known_.find(place); found != known_.end()) return found->second;
  const Expr element = compute(id, at);
  known_.emplace(std::move(place), element);
  return element;
}

void Kernel::define(ValueId id, Expr element) {
  defined_ = {id, element};
  // After a RESHAPE, an element past the end of one row has the coordinates of one in the next.
  std::erase_if(known_,
                [&](const auto& entry) { return !graph_.is_constant(ValueId(entry.first[0])); });
}

Expr Kernel::compute(ValueId id, const Coord& at) {
  if (const auto source = task_.sources.find(id); source != task_.sources.end()) {
    const Home& home = source->second;
    const Storage& storage = storages_[home.storage.index];
    const Table whole = {.dtype = storage.type.dtype, .words = storage.size_bytes() / 4};
    return load(home.storage, whole, flatten(at, storage.type.shape) + home.first_element);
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
  return lookup(graph_.constant(id), tables_[id], offset);
}

Expr Kernel::lookup(const Tensor& contents, std::map<int64_t, Table>& tables,
                    const Index& position) {
  const int64_t count = contents.type.element_count();
  if (position.is_constant() || (tables.empty() && contents.is_splat())) {
    return literal_element(
        builder_, contents.type.dtype,
        contents.integer(std::clamp<int64_t>(position.constant(), 0, count - 1)));
  }
  // SIMD lanes want neighbouring words, even if each of them has several channels.
  int64_t step = 0;
  if (rows_ && position.varies() != Varies::Never && contents.type.dtype != DType::Int48 &&
      count <= kMaxSmallElements) {
    for (step = 4; !position.steps_by(step);) step /= 2;
  }
  auto table = tables.find(step);
  if (table == tables.end()) {
    table =
        tables.emplace(step, add_table(step == 0 ? contents : deinterleave(contents, step))).first;
  }
  if (step == 0) return lookup(table->second, position);
  return lookup(table->second, position % step * ceil_div(count, step) + position / step);
}

Table Kernel::add_words(std::span<const uint32_t> words) {
  const int64_t first_word = std::ssize(constants_) / 4;
  // With room for the small tables that follow, so that they do not cause a copy.
  constants_.reserve(constants_.size() + words.size_bytes() + words.size_bytes() / 8);
  constants_.append_range(bytes_of(words));
  constants_.resize(round_up(std::ssize(constants_), kBufferGranule));
  return {DType::Int32, first_word, std::ssize(constants_) / 4 - first_word};
}

Table Kernel::add_table(const Tensor& contents) {
  const int64_t size = round_up(contents.type.size_bytes(), kBufferGranule);
  Table table = {contents.type.dtype, std::ssize(constants_) / 4, size / 4};
  if (contents.type.element_count() <= kMaxSmallElements) {
    const auto [low, high] = std::ranges::minmax(contents.integers());
    table.range = {low, high};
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
  return lookup(ints_attribute(values), lists_[values], position);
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
  const int64_t binding = touch(storage, unit.range(), 4 * width);
  if (rows_) {
    const Index safe = unit * width + word % width;
    const std::optional<Expr> row = rows_->load(binding, safe);
    return row ? *row : builder_.make(Fn::Load, Type::Int, {safe.expr(builder_)}, binding);
  }
  const Expr loaded =
      builder_.make(Fn::Load, width == 4 ? Type::Quad : Type::Int, {unit.expr(builder_)}, binding);
  if (width == 1) return loaded;
  return builder_.make(Fn::Component, Type::Int, {loaded}, (word % 4).constant());
}

Kernel::State Kernel::merge_sharers(State state,
                                    const std::function<State(const State&, const State&)>& merge) {
  for (int64_t apart = 1; apart < sharers_.count; apart *= 2) {
    State other;
    other.reserve(state.size());
    for (const Expr part : state) {
      other.push_back(builder_.call("exchange", part.type(),
                                    {part, builder_.integer(apart * sharers_.distance)}));
    }
    state = merge(state, other);
  }
  return state;
}

int64_t Kernel::touch(StorageId storage, Range units, int unit_bytes) {
  auto window = std::ranges::find(windows_, storage, &Window::storage);
  if (window == windows_.end()) window = windows_.insert(window, {storage});
  window->begin_bytes = std::min(window->begin_bytes, units.low * unit_bytes);
  window->end_bytes = std::max(window->end_bytes, (units.high + 1) * unit_bytes);
  return window - windows_.begin();
}

void Kernel::store(const Home& home, const Index& offset, std::span<const Expr> elements,
                   std::span<const Expr> conditions) {
  const DType type = layout(home).dtype;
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
    guards.resize(words.size(), both(conditions[i], below(builder_, sharers_.own, 1)));
  }
  const Index first = (offset + home.first_element) * size_bytes(type) / 4;
  for (size_t i = 0; i < words.size();) {
    const Index word = first + static_cast<int64_t>(i);
    const bool quad = word.steps_by(4) && word.constant() % 4 == 0 && i + 4 <= words.size() &&
                      std::ranges::count(std::span(guards).subspan(i, 4), guards[i]) == 4;
    const int width = quad ? 4 : 1;
    if (guards[i].literal() != 0) {
      const auto run = std::span(words).subspan(i, width);
      stores_.push_back({touch(home.storage, (word / width).range(), 4 * width),
                         (word / width).expr(builder_),
                         {run.begin(), run.end()},
                         guards[i]});
    }
    i += width;
  }
}

void Kernel::finish() {
  // A store branches on each SIMD lane, and LLVM would move the work for later stores below those
  // branches, spilling all that it shares with the earlier ones. So each is made to need them all.
  Expr tie = builder_.integer(0);
  if (rows_ && stores_.size() > 1) {
    for (const Store& store : stores_) {
      for (const Expr word : store.words) tie = word | tie;
    }
    tie = tie & builder_.variable("opaque_zero", {});
  }
  for (auto& [binding, index, words, condition] : stores_) {
    for (Expr& word : words) word = word ^ tie;
    const Expr value = words.size() == 1 ? words[0]
                                         : builder_.call("ivec4", Type::Quad,
                                                         {words[0], words[1], words[2], words[3]});
    builder_.make(Fn::Store, Type::Bool, {index, value, condition}, binding);
  }
}

}  // namespace tosac::plan
