#include "runtime/sequence/sequence.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "runtime/shader/shader_program.h"
#include "shader/supply.h"

namespace tosac::runtime {
namespace {

using plan::Memory;

// Scratch memory that one place after another lives in.
struct Lodging {
  VkMemoryRequirements needs = kAnyMemory;
  size_t last_step = 0;
};

struct SequenceProgram final : ModelProgram {
  SequenceProgram(const Context& context, std::vector<Step> steps)
      : context(context), steps(std::move(steps)) {}

  void record_upload(VkCommandBuffer commands) const override {
    constants.record_upload(commands);
    for (const Step& step : steps) step.program->record_upload(commands);
  }
  void finish_upload() override {
    constants.finish_upload();
    for (const Step& step : steps) step.program->finish_upload();
  }
  [[nodiscard]] Result<std::unique_ptr<ModelSession>> create_model_session() const override;
  [[nodiscard]] Result<std::unique_ptr<Session>> create_session() const override {
    return create_model_session();
  }
  [[nodiscard]] VkMemoryRequirements input_needs(size_t index) const override {
    return needs_of({Memory::Input, index});
  }
  [[nodiscard]] VkMemoryRequirements output_needs(size_t index) const override {
    return needs_of({Memory::Output, index});
  }
  [[nodiscard]] VkBufferUsageFlags port_usage() const override { return all_usage; }
  [[nodiscard]] VkPipelineStageFlags stages() const override { return all_stages; }
  [[nodiscard]] size_t dispatch_count() const override { return all_dispatches.size(); }
  [[nodiscard]] std::span<const plan::Dispatch> dispatches() const override {
    return all_dispatches;
  }

  [[nodiscard]] VkMemoryRequirements needs_of(Place place) const {
    const auto found = needs.find(place);
    return found == needs.end() ? kAnyMemory : found->second;
  }
  void gather();
  void lodge(std::span<const int64_t> scratch_bytes);

  const Context& context;
  std::vector<Step> steps;
  VkPipelineStageFlags all_stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  VkBufferUsageFlags all_usage = 0;
  std::vector<plan::Dispatch> all_dispatches;
  std::map<Place, VkMemoryRequirements> needs;
  std::vector<Lodging> lodgings;  // The scratch places of the steps index this.
  ConstantBuffers constants;
};

struct SequenceSession final : ModelSession {
  explicit SequenceSession(const SequenceProgram& program) : program(program) {}

  [[nodiscard]] Result<std::unique_ptr<Bindings>> bind(
      std::span<const BufferView> inputs, std::span<const BufferView> outputs) const override;
  void record_fill(VkCommandBuffer commands, uint32_t word) const override {
    for (const Buffer& buffer : scratch) buffer.record_fill(commands, word);
    for (const auto& part : parts) part->record_fill(commands, word);
  }
  [[nodiscard]] int64_t scratch_bytes() const override {
    int64_t total = 0;
    for (const Buffer& buffer : scratch) total += buffer.size_bytes();
    for (const auto& part : parts) total += part->scratch_bytes();
    return total;
  }
  Result<> set_push_constants(std::string_view shader, Bytes values) override;

  const SequenceProgram& program;
  std::vector<Buffer> scratch;
  std::vector<std::unique_ptr<Session>> parts;  // Per step.
  std::vector<size_t> shader_steps;
};

struct SequenceBindings final : Bindings {
  explicit SequenceBindings(const SequenceProgram& program) : program(program) {}

  void record(VkCommandBuffer commands, Timestamps timestamps) const override {
    for (size_t i = 0; i < parts.size(); ++i) {
      // A step orders itself only after work in its own stages.
      const Program& part = *program.steps[i].program;
      if (part.stages() != program.all_stages) {
        program.context.record_barrier(commands, program.all_stages, part.stages());
      }
      parts[i]->record(commands, timestamps);
      timestamps.first += part.dispatch_count();
    }
  }

  const SequenceProgram& program;
  std::vector<std::unique_ptr<Bindings>> parts;
};

void SequenceProgram::gather() {
  for (const Step& step : steps) {
    const Program& part = *step.program;
    all_stages |= part.stages();
    all_usage |= part.port_usage();
    all_dispatches.append_range(step.plan ? step.plan->dispatches : step.dispatches);
    for (size_t i = 0; const Place place : step.inputs) {
      needs.insert_or_assign(place, merge(needs_of(place), part.input_needs(i++)));
    }
    for (size_t i = 0; const Place place : step.outputs) {
      needs.insert_or_assign(place, merge(needs_of(place), part.output_needs(i++)));
    }
  }
}

// Whole buffers are used again, and not ranges of one, since a copy to an image needs an offset
// that its texel's size divides.
void SequenceProgram::lodge(std::span<const int64_t> scratch_bytes) {
  const auto for_scratch = [&](auto visit) {
    for (size_t i = 0; i < steps.size(); ++i) {
      for (auto* places : {&steps[i].inputs, &steps[i].outputs}) {
        for (Place& place : *places) {
          if (place.memory == Memory::Scratch) visit(place, i);
        }
      }
    }
  };
  std::vector<size_t> last_steps(scratch_bytes.size());
  for_scratch([&](Place place, size_t step) { last_steps[place.index] = step; });

  std::map<size_t, size_t> homes;
  for_scratch([&](Place& place, size_t step) {
    if (!homes.contains(place.index)) {
      const VkMemoryRequirements wanted =
          merge(needs_of(place), {VkDeviceSize(scratch_bytes[place.index]), 1, UINT32_MAX});
      const auto misfit = [&](const Lodging& lodging) {
        const bool suits =
            lodging.last_step < step && merge(lodging.needs, wanted).memoryTypeBits != 0;
        const auto [least, most] = std::minmax(lodging.needs.size, wanted.size);
        return suits ? most - least : UINT64_MAX;
      };
      auto best = std::ranges::min_element(lodgings, {}, misfit);
      if (best == lodgings.end() || misfit(*best) == UINT64_MAX)
        best = lodgings.emplace(lodgings.end());
      *best = {merge(best->needs, wanted), last_steps[place.index]};
      homes[place.index] = best - lodgings.begin();
    }
    place.index = homes[place.index];
  });
}

Result<std::unique_ptr<ModelSession>> SequenceProgram::create_model_session() const {
  auto session = std::make_unique<SequenceSession>(*this);
  for (const Lodging& lodging : lodgings) {
    const auto size = static_cast<int64_t>(lodging.needs.size);
    session->scratch.push_back(
        TRY(Buffer::create(context, size, Placement::Device, lodging.needs)));
  }
  for (const Step& step : steps) {
    if (step.shader != nullptr) session->shader_steps.push_back(session->parts.size());
    session->parts.push_back(TRY(step.program->create_session()));
  }
  return session;
}

Result<std::unique_ptr<Bindings>> SequenceSession::bind(std::span<const BufferView> inputs,
                                                        std::span<const BufferView> outputs) const {
  const Storage storage = {inputs, outputs, program.constants.buffers(), scratch};
  const auto views_of = [&](std::span<const Place> places) {
    std::vector<BufferView> views;
    views.reserve(places.size());
    for (const Place place : places) views.push_back(storage.view(place));
    return views;
  };
  auto bindings = std::make_unique<SequenceBindings>(program);
  for (size_t i = 0; const Step& step : program.steps) {
    bindings->parts.push_back(TRY(parts[i++]->bind(views_of(step.inputs), views_of(step.outputs))));
  }
  return bindings;
}

Result<> SequenceSession::set_push_constants(std::string_view shader, Bytes values) {
  const auto step_of = [&](size_t i) -> const Step& { return program.steps[shader_steps[i]]; };
  const auto is_meant = [&](size_t i) {
    return shader::selects(shader, step_of(i).shader_name, i, shader_steps.size());
  };
  bool found = false;
  for (size_t i = 0; i < shader_steps.size(); ++i) {
    if (!is_meant(i)) continue;
    TRY(step_of(i).shader->check_push_constants(values));
    found = true;
  }
  if (!found) {
    std::vector<std::string> names;
    names.reserve(shader_steps.size());
    for (size_t i = 0; i < shader_steps.size(); ++i) names.push_back(step_of(i).shader_name);
    return shader::no_such_shader(shader, names);
  }
  for (size_t i = 0; i < shader_steps.size(); ++i) {
    if (is_meant(i))
      static_cast<ShaderSession&>(*parts[shader_steps[i]]).set_push_constants(values);
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<ModelProgram>> create_model_program(const Context& context,
                                                           Sequence sequence) {
  auto program = std::make_unique<SequenceProgram>(context, std::move(sequence.steps));
  program->gather();
  program->lodge(sequence.scratch_bytes);
  for (const SharedBytes& bytes : sequence.constants) {
    TRY(program->constants.add(context, bytes.view()));
  }
  return program;
}

}  // namespace tosac::runtime
