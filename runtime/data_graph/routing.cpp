#include "runtime/data_graph/routing.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/text.h"

namespace tosac::runtime {
namespace {

using plan::Memory;
using Storages = std::map<int64_t, Place>;  // By storage_key().

// Resources of one alias group share a key, and the others have one each.
int64_t storage_key(const vgf::Container& container, uint32_t resource) {
  const std::optional<uint32_t> group = container.resources[resource].alias_group;
  return group ? -1 - int64_t{*group} : resource;
}

Result<> check_bindable(const vgf::Resource& resource) {
  if (resource.descriptor_type != vgf::kTensorDescriptor) {
    return unsupported("a binding has descriptor type {}, which is not a tensor",
                       resource.descriptor_type);
  }
  if (resource.category == vgf::Category::Constant) {
    return unsupported("a constant is bound as a tensor, not as a graph constant");
  }
  if (std::ranges::any_of(resource.shape, [](int64_t size) { return size <= 0; })) {
    return unsupported("a tensor has unknown dimensions, and VK_ARM_data_graph needs them all");
  }
  return {};
}

std::optional<size_t> last_port_with(std::span<const Port> ports, ValueId value) {
  for (size_t i = ports.size(); i-- > 0;) {
    if (ports[i].value == value) return i;
  }
  return std::nullopt;
}

// Of several outputs with one value, the last is the one that gets written.
Place source_of(const Package& package, const Storages& storage, ValueId value, Routing& routing) {
  const auto& [graph, container] = package;
  if (graph.is_constant(value)) {
    routing.constants.push_back(graph.constant(value).data);
    return {Memory::Constants, routing.constants.size() - 1};
  }
  if (const auto input = last_port_with(graph.inputs, value)) return {Memory::Input, *input};
  const size_t output = *last_port_with(graph.outputs, value);
  return storage.at(storage_key(container, container.outputs[output].resource));
}

}  // namespace

Result<Routing> route(const Package& package) {
  const auto& [graph, container] = package;
  Routing routing = {.places = std::vector<std::optional<Place>>(container.resources.size())};
  Storages storage;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    storage[storage_key(container, container.outputs[i].resource)] = {Memory::Output, i};
  }
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    storage[storage_key(container, container.inputs[i].resource)] = {Memory::Input, i};
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const ValueId value = graph.outputs[i].value;
    const Place source = source_of(package, storage, value, routing);
    if (source == Place{Memory::Output, i}) continue;
    routing.copies.push_back({source, i, graph.type(value).size_bytes()});
  }

  for (const vgf::Segment& segment : container.segments) {
    const std::string origin = "segment " + quote(segment.name);
    CHECK(segment.type == vgf::ModuleType::Graph);
    for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
      for (const vgf::Slot& slot : set.slots) {
        TRY(within(origin, check_bindable(container.resources[slot.resource])));
        const auto [entry, is_new] = storage.try_emplace(
            storage_key(container, slot.resource), Place{Memory::Scratch, routing.scratch_count});
        routing.scratch_count += is_new;
        routing.places[slot.resource] = entry->second;
      }
    }
  }
  return routing;
}

}  // namespace tosac::runtime
