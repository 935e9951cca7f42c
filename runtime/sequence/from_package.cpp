#include "runtime/sequence/from_package.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text.h"
#include "runtime/data_graph/data_graph_program.h"
#include "runtime/sequence/steps.h"

namespace tosac::runtime {
namespace {

using plan::Memory;

// Gives each value that passes between segments a place of its own, whatever resources and alias
// groups the file sends it through. So no segment overwrites what another still needs.
class Router {
 public:
  Router(const Context& context, const Package& package, const DiskCache& cache)
      : context_(context),
        package_(package),
        graph_(package.graph),
        container_(std::make_shared<vgf::Container>(package.container)),
        cache_(cache) {}

  Result<Sequence> run() && {
    for (size_t i = 0; const Port& input : graph_.inputs)
      homes_[input.value] = {Memory::Input, i++};
    for (size_t i = 0; i < container_->segments.size(); ++i) {
      const SegmentSite& site = package_.sites[i];
      const std::string name = "segment " + quote(container_->segments[i].name);
      TRY(site.shader ? add_shader(site) : within(name, add_graph(i, name)));
    }
    for (size_t i = 0; const ValueId value : package_.results) {
      const Place output = {Memory::Output, i++};
      if (const Place home = home_of(value); home != output) copy(value, home, output);
    }
    return std::move(sequence_);
  }

 private:
  Place new_scratch(int64_t size_bytes) {
    sequence_.scratch_bytes.push_back(size_bytes);
    return {Memory::Scratch, sequence_.scratch_bytes.size() - 1};
  }

  Place home_of(ValueId value) {
    if (!homes_.contains(value)) {
      homes_[value] = {Memory::Constants, sequence_.constants.size()};
      sequence_.constants.push_back(graph_.constant(value).data);
    }
    return homes_[value];
  }

  // Where a segment writes `value`. Arm's layer does not write an input or a constant that is also
  // an output, and of several outputs with one value it writes the last. So those go nowhere.
  Place place_to_write(ValueId value) {
    const int64_t size = graph_.type(value).size_bytes();
    if (homes_.contains(value) || graph_.is_constant(value)) return new_scratch(size);
    const auto output = std::ranges::find(package_.results, value);
    return homes_[value] = output == package_.results.end()
                               ? new_scratch(size)
                               : Place{Memory::Output, size_t(output - package_.results.begin())};
  }

  void copy(ValueId value, Place source, Place target) {
    sequence_.steps.push_back(copy_step(context_, source, target, graph_.type(value).size_bytes()));
  }

  Result<> add_shader(const SegmentSite& site) {
    const NodeView node(graph_, graph_.node(*site.shader));
    Step step = TRY(shader_step(context_, node, cache_));
    for (size_t i = 0; const SegmentSite::Use& use : site.uses) {
      if (use.written.valid()) {
        step.outputs.push_back(place_to_write(use.written));
      } else if (!graph_.is_constant(node.input(i++))) {
        step.inputs.push_back(home_of(use.held));
      }
    }
    sequence_.steps.push_back(std::move(step));
    return {};
  }

  Place place_to_read(ValueId value) {
    if (!value.valid()) return new_scratch(0);
    const Place home = home_of(value);
    if (home.memory != Memory::Constants) return home;
    // Only scratch memory is made to suit a tensor.
    const Place copied = new_scratch(graph_.type(value).size_bytes());
    copy(value, home, copied);
    return copied;
  }

  Result<> add_graph(size_t index, const std::string& name) {
    const std::vector<SegmentSite::Use>& uses = package_.sites[index].uses;
    const vgf::Segment& segment = container_->segments[index];
    std::vector<bool> is_output;
    is_output.reserve(uses.size());
    for (const SegmentSite::Use& use : uses) is_output.push_back(use.written.valid());
    Step step = {.dispatches = {{.operators = {name}, .schedule = "data graph"}}};
    step.program = TRY(create_data_graph_program(context_, container_, index, is_output));

    for (const SegmentSite::Use& use : uses) {
      if (!use.written.valid()) step.inputs.push_back(place_to_read(use.held));
    }
    for (const SegmentSite::Use& use : std::views::reverse(uses)) {
      if (!use.written.valid()) continue;
      step.outputs.push_back(place_to_write(use.written));
      // One binding can be both an input and an output.
      if (use.held.valid() &&
          graph_.type(use.held).size_bytes() == graph_.type(use.written).size_bytes() &&
          std::ranges::contains(segment.inputs, use.resource, &vgf::Slot::resource)) {
        copy(use.held, home_of(use.held), step.outputs.back());
      }
    }
    std::ranges::reverse(step.outputs);
    sequence_.steps.push_back(std::move(step));
    return {};
  }

  const Context& context_;
  const Package& package_;
  const Graph& graph_;
  std::shared_ptr<const vgf::Container> container_;
  const DiskCache& cache_;
  std::map<ValueId, Place> homes_;
  Sequence sequence_;
};

}  // namespace

Result<std::unique_ptr<ModelProgram>> create_program_from_package(const Context& context,
                                                                  const Package& package,
                                                                  const DiskCache& cache) {
  const Graph& graph = package.graph;
  for (const std::vector<Port>* ports : {&graph.inputs, &graph.outputs}) {
    for (const Port& port : *ports) {
      if (is_static(graph.type(port.value).shape)) continue;
      return unsupported("{} has unknown dimensions, and VK_ARM_data_graph needs them all",
                         quote(port.name));
    }
  }
  for (const SegmentSite& site : package.sites) {
    for (const SegmentSite::Use& use : site.uses) {
      if (!use.written.valid() || is_static(graph.type(use.written).shape)) continue;
      return unsupported("a tensor has unknown dimensions, and VK_ARM_data_graph needs them all");
    }
  }
  Sequence sequence = TRY(Router(context, package, cache).run());
  return create_model_program(context, std::move(sequence));
}

}  // namespace tosac::runtime
