#include "analysis/inspect/diff/signatures.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tosac::diff {
namespace {

constexpr Context kContextTable[kContexts] = {
    {kExact, 2, false},  {kExact, 0, false},  {kLayout, 1, false}, {kLayout, 2, false},
    {kLayout, 5, false}, {kLayout, 0, false}, {kShape, 1, true},   {kShape, 3, true},
    {kShape, 0, true},   {kType, 3, true}};

uint64_t hash(std::string_view text) { return std::hash<std::string_view>()(text); }

uint64_t hash(const Shape& shape) { return hash(text_of(bytes_of(shape))); }

uint64_t signs_of(const Tensor& tensor) {
  const int64_t count = tensor.type.element_count();
  uint64_t signs = 0;
  for (int64_t bit = 0; bit < std::min<int64_t>(count, 64); ++bit) {
    const int64_t index = count <= 64 ? bit : static_cast<int64_t>(mix(bit, 0) % count);
    if (tensor.real(index) < 0) signs |= uint64_t{1} << bit;
  }
  return signs;
}

class Labeller {
 public:
  explicit Labeller(const Outline& outline) : outline_(outline) {}

  [[nodiscard]] Vertex port(std::string_view kind, size_t position, size_t activation) const {
    Vertex vertex;
    vertex.labels.fill(hash(kind));
    add_result(vertex, activation);
    for (const Detail detail : {kExact, kLayout})
      vertex.labels[detail] = mix(vertex.labels[detail], position);
    vertex.signs.fill(mix(position, 1));
    return vertex;
  }

  Vertex operation(const Operator& op) {
    constexpr std::string_view kGlue[] = {"RESCALE",   "CAST",     "RESHAPE",
                                          "TRANSPOSE", "IDENTITY", "CLAMP"};
    Vertex vertex = {.is_glue = std::ranges::contains(kGlue, op.type),
                     .is_commutative = is_commutative(op)};
    vertex.labels.fill(hash(op.type));
    for (const size_t output : op.outputs) add_result(vertex, output);
    for (const Property& property : op.properties) add_property(vertex, op, property);
    return vertex;
  }

 private:
  struct Contents {
    uint64_t hash = 0;
    bool is_varied = false;
  };

  void add_result(Vertex& vertex, size_t index) const {
    const Activation& activation = outline_.activations[index];
    for (const Detail detail : {kExact, kLayout, kShape})
      vertex.labels[detail] = mix(vertex.labels[detail], hash(activation.shape));
    for (const Detail detail : {kExact, kLayout})
      vertex.labels[detail] = mix(vertex.labels[detail], hash(activation.dtype));
  }

  // They are summed, so that their order does not matter.
  void add_property(Vertex& vertex, const Operator& op, const Property& property) {
    const uint64_t name = hash(property.name);
    uint64_t value =
        hash(property.reals.empty() ? property.text : text_of(bytes_of(property.reals)));
    if (property.data) {
      const Contents contents = contents_of(*property.data);
      value = mix(contents.hash, hash(property.data->type.shape));
      if (property.role != Property::Role::Attribute) vertex.has_fingerprint |= contents.is_varied;
    }
    vertex.labels[kExact] += mix(name, value);
    if (aspect_of(outline_, op, property) == Aspect::Structure)
      vertex.labels[kLayout] += mix(name, value);
    if (!property.data) return;
    if (property.role == Property::Role::Weights) {
      for (const Detail detail : {kLayout, kShape})
        vertex.labels[detail] += mix(name, hash(property.data->type.shape));
    }
    if (property.role == Property::Role::Weights || property.role == Property::Role::Constant) {
      for (uint64_t& signs : vertex.signs) signs ^= signs_of(*property.data);
    }
  }

  // A large constant may have thousands of users.
  Contents contents_of(const Tensor& tensor) {
    constexpr int64_t kLeastVaried = 8;
    const std::string_view bytes = text_of(tensor.data.view());
    if (tensor.type.element_count() < kLeastVaried) return {hash(bytes)};
    const auto [entry, is_new] = contents_.try_emplace({bytes.data(), bytes.size()});
    if (is_new) entry->second = {hash(bytes), !tensor.is_splat()};
    return entry->second;
  }

  const Outline& outline_;
  std::map<std::pair<const char*, size_t>, Contents> contents_;
};

// Visits each vertex after its neighbours in `direction`.
template <typename Visit>
void sweep(size_t count, Direction direction, const Visit& visit) {
  for (size_t i = 0; i < count; ++i) visit(direction == kUp ? i : count - 1 - i);
}

std::vector<uint64_t> labels_of(const std::vector<Vertex>& vertices, Detail detail) {
  std::vector<uint64_t> labels(vertices.size());
  for (size_t i = 0; i < labels.size(); ++i) labels[i] = vertices[i].labels[detail];
  return labels;
}

// Hashes each of `own` with its neighbours' hashes: those in `before`, or without that, the new
// ones, which then cover the whole graph in that direction.
std::vector<uint64_t> spread(const std::vector<Vertex>& vertices, const std::vector<uint64_t>& own,
                             const std::vector<uint64_t>* before, Direction direction,
                             bool skips_glue) {
  std::vector<uint64_t> sums(own.size());
  std::vector<uint64_t> hashes(own.size());
  const std::vector<uint64_t>& neighbours = before != nullptr ? *before : hashes;
  sweep(own.size(), direction, [&](size_t i) {
    for (const auto& [vertex, slot, result] : vertices[i].links[direction]) {
      sums[i] += !skips_glue                ? mix(neighbours[vertex], mix(slot, result))
                 : vertices[vertex].is_glue ? sums[vertex]
                                            : neighbours[vertex];
    }
    hashes[i] = mix(own[i], sums[i]);
  });
  return hashes;
}

void add_contexts(std::vector<Vertex>& vertices, Direction direction) {
  for (size_t c = 0; const auto& [detail, radius, skips_glue] : kContextTable) {
    const std::vector<uint64_t> own = labels_of(vertices, detail);
    std::vector<uint64_t> hashes = own;
    for (int step = 0; step < std::max(radius, 1); ++step)
      hashes = spread(vertices, own, radius == 0 ? nullptr : &hashes, direction, skips_glue);
    for (size_t i = 0; i < own.size(); ++i) vertices[i].contexts[direction][c] = hashes[i];
    ++c;
  }
  sweep(vertices.size(), direction, [&](size_t i) {
    Vertex& vertex = vertices[i];
    if (vertex.signs[direction] != 0) return;
    for (const Link& link : vertex.links[direction])
      vertex.signs[direction] ^= vertices[link.vertex].signs[direction];
  });
}

size_t count_distinct(std::vector<uint64_t> values) {
  std::ranges::sort(values);
  return values.size() - std::ranges::unique(values).size();
}

}  // namespace

std::vector<Vertex> vertices_of(const Outline& outline) {
  std::vector<Vertex> vertices;
  vertices.reserve(outline.inputs.size() + outline.operators.size() + outline.outputs.size());
  std::vector<std::optional<Link>> writers(outline.activations.size());
  const auto last = [&] { return static_cast<uint32_t>(vertices.size() - 1); };
  const auto read = [&](std::optional<Link> writer, uint32_t slot) {
    if (!writer) return;
    vertices.back().links[kUp].push_back({writer->vertex, slot, writer->result});
    vertices[writer->vertex].links[kDown].push_back({last(), slot, writer->result});
  };

  Labeller labeller(outline);
  for (size_t i = 0; const inspect::Terminal& input : outline.inputs) {
    vertices.push_back(labeller.port("input", i++, input.activation));
    writers[input.activation] = Link{last()};
  }
  for (const Operator& op : outline.operators) {
    Vertex& vertex = vertices.emplace_back(labeller.operation(op));
    for (uint32_t i = 0; i < op.inputs.size(); ++i)
      read(writers[op.inputs[i]], vertex.is_commutative ? 0 : i);
    if (op.parent) {
      const auto parent = static_cast<uint32_t>(outline.inputs.size() + *op.parent);
      vertex.nesting = vertices[parent].nesting + 1;
      const auto is_sibling = [&](const Link& link) { return link.vertex > parent; };
      if (std::ranges::none_of(vertex.links[kUp], is_sibling)) read(Link{parent}, Link::kParent);
    }
    for (uint32_t i = 0; i < op.outputs.size(); ++i) writers[op.outputs[i]] = Link{last(), 0, i};
  }
  for (size_t i = 0; const inspect::Terminal& output : outline.outputs) {
    vertices.push_back(labeller.port("output", i++, output.activation));
    read(writers[output.activation], 0);
  }
  for (const Direction direction : {kUp, kDown}) add_contexts(vertices, direction);
  return vertices;
}

std::vector<uint64_t> colours_of(const std::vector<Vertex>& vertices, Detail detail) {
  // A round crosses the whole graph both ways, so real models settle in two.
  constexpr int kMaxRounds = 8;
  std::vector<uint64_t> colours = labels_of(vertices, detail);
  size_t count = 0;
  for (int round = 0; round < kMaxRounds && count < colours.size(); ++round) {
    for (const Direction direction : {kUp, kDown})
      colours = spread(vertices, colours, nullptr, direction, false);
    const size_t distinct = count_distinct(colours);
    if (std::exchange(count, distinct) == distinct) break;
  }
  return colours;
}

}  // namespace tosac::diff
