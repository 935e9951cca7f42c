#include "upscaling.h"

#include "model.h"

namespace engine {
namespace {

tosac_program* compile(const Gpu& gpu, VkExtent2D size) {
  Cleanup models;
  tosac_model* model = nullptr;
  check_tosac(tosac_model_load_memory(kModel, sizeof kModel, &model));
  models.add([=] { tosac_model_destroy(model); });

  const int64_t dimensions[] = {1, size.height, size.width, 3};
  const tosac_shape shape = {4, dimensions};
  tosac_model* sized = nullptr;
  check_tosac(tosac_model_with_input_shapes(model, &shape, 1, &sized));
  models.add([=] { tosac_model_destroy(sized); });

  tosac_program* program = nullptr;
  check_tosac(tosac_program_create(gpu.context, sized, &program));
  return program;
}

tosac_buffer create_tensor(const Gpu& gpu, Cleanup& cleanup, const tosac_port_needs& needs) {
  const VkBufferUsageFlags usage = needs.usage | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  const Buffer buffer =
      create_buffer(gpu, cleanup, {needs.size_bytes, needs.alignment_bytes, needs.memory_type_bits},
                    usage, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  return {.struct_size = sizeof(tosac_buffer),
          .buffer = buffer.handle,
          .size_bytes = needs.size_bytes,
          .usage = usage,
          .memory = buffer.place.deviceMemory,
          .memory_offset_bytes = buffer.place.offset};
}

}  // namespace

Upscaling::Upscaling(const Gpu& gpu, const Passes& passes, VkExtent2D size)
    : passes_(passes), program_(compile(gpu, size)) {
  cleanup_.add([program = program_] { tosac_program_destroy(program); });
  check_tosac(tosac_program_input(program_, 0, &input_));
  check_tosac(tosac_program_output(program_, 0, &output_));
  tosac_session* session = nullptr;
  check_tosac(tosac_session_create(program_, &session));
  cleanup_.add([=] { tosac_session_destroy(session); });
  for (Frame& frame : frames_) frame = create_frame(gpu, session, size);
}

Upscaling::Frame Upscaling::create_frame(const Gpu& gpu, const tosac_session* session,
                                         VkExtent2D size) {
  const tosac_buffer input = create_tensor(gpu, cleanup_, input_);
  const tosac_buffer output = create_tensor(gpu, cleanup_, output_);
  Frame frame = {.rendered = create_image(gpu, cleanup_, size),
                 .upscaled = create_image(gpu, cleanup_, {2 * size.width, 2 * size.height})};
  frame.framebuffer = passes_.create_framebuffer(cleanup_, frame.rendered);
  frame.pack = passes_.create_set(cleanup_, frame.rendered, input.buffer);
  frame.unpack = passes_.create_set(cleanup_, frame.upscaled, output.buffer);
  check_tosac(tosac_bindings_create(session, &input, 1, &output, 1, &frame.bindings));
  cleanup_.add([bindings = frame.bindings] { tosac_bindings_destroy(bindings); });
  return frame;
}

void Upscaling::record(VkCommandBuffer commands, size_t slot, float time) {
  // The weights travel with the first frame, which has completed when its slot comes round again.
  if (!upload_slot_) {
    check_tosac(tosac_program_record_upload(program_, commands));
    upload_slot_ = slot;
  } else if (upload_slot_ == slot) {
    check_tosac(tosac_program_finish_upload(program_));
    upload_slot_ = kFramesInFlight;
  }

  constexpr VkPipelineStageFlags kCompute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  const Frame& frame = frames_.at(slot);
  passes_.record_scene(commands, frame.framebuffer, frame.rendered.size, time);
  passes_.record_pack(commands, frame.pack, frame.rendered);
  record_barrier(commands, {kCompute, VK_ACCESS_SHADER_WRITE_BIT}, {input_.stages, input_.access});
  check_tosac(tosac_bindings_record(frame.bindings, commands));
  record_barrier(commands, {output_.stages, output_.access}, {kCompute, VK_ACCESS_SHADER_READ_BIT});
  passes_.record_unpack(commands, frame.unpack, frame.upscaled);
}

}  // namespace engine
