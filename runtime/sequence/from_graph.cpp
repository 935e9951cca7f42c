#include "runtime/sequence/from_graph.h"

#include "runtime/cache/plan_cache.h"
#include "shader/partition.h"
#include "tosa/verifier.h"

namespace tosac::runtime {

Result<std::unique_ptr<ModelProgram>> create_program_from_graph(const Context& context,
                                                                const Graph& graph,
                                                                const KernelOptions& options,
                                                                const DiskCache& cache) {
  if (!is_static(graph)) return unsupported("the graph has unknown dimensions");
  const shader::Partition partition = shader::partition(graph);
  const size_t first_scratch = graph.inputs.size();
  const size_t first_output = partition.tensors.size() - graph.outputs.size();
  const auto place_of = [&](size_t tensor) -> Place {
    if (tensor < first_scratch) return {plan::Memory::Input, tensor};
    if (tensor < first_output) return {plan::Memory::Scratch, tensor - first_scratch};
    return {plan::Memory::Output, tensor - first_output};
  };
  Sequence sequence;
  for (size_t tensor = first_scratch; tensor < first_output; ++tensor) {
    sequence.scratch_bytes.push_back(graph.type(partition.tensors[tensor]).size_bytes());
  }
  for (const shader::Segment& segment : partition.segments) {
    Step& step = sequence.steps.emplace_back();
    if (segment.shader) {
      const NodeView node(graph, graph.node(*segment.shader));
      step = TRY(shader_step(context, node, cache, options.plan.descriptors));
    } else {
      plan::Plan plan =
          TRY(options.cache_plans ? cached_plan(segment.graph, options.caps, options.plan, cache)
                                  : plan::make_plan(segment.graph, options.caps, options.plan));
      step = TRY(kernel_step(context, std::move(plan), cache, options.on_compiled));
    }
    for (const size_t tensor : segment.inputs) step.inputs.push_back(place_of(tensor));
    for (const size_t tensor : segment.outputs) step.outputs.push_back(place_of(tensor));
  }
  return create_model_program(context, std::move(sequence));
}

}  // namespace tosac::runtime
