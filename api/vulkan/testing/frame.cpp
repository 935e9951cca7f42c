#include "api/vulkan/testing/frame.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/sizes.h"
#include "tosa/flatbuffer/writer.h"
#include "tosa/testing/parser.h"

namespace tosac::api {
namespace {

constexpr VkDeviceSize kGapBytes = 64;
constexpr uint8_t kJunk = 0xD7;
constexpr VkBufferUsageFlags kCopies =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

void record_barrier(VkCommandBuffer commands, VkPipelineStageFlags stages, VkAccessFlags access,
                    VkPipelineStageFlags later_stages, VkAccessFlags later_access) {
  const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, access, later_access};
  vkCmdPipelineBarrier(commands, stages, later_stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace

Commands::Commands(TestEngine& engine) : engine_(engine) {
  const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                        VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                        engine.adapter.queue_family};
  ok(vkCreateCommandPool(engine.device, &pool, nullptr, &pool_));
  const VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                            pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  ok(vkAllocateCommandBuffers(engine.device, &info, &commands_));
  const VkFenceCreateInfo fence = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  ok(vkCreateFence(engine.device, &fence, nullptr, &fence_));
}

Commands::~Commands() {
  if (is_pending_) vkWaitForFences(engine_.device, 1, &fence_, VK_TRUE, UINT64_MAX);
  vkDestroyFence(engine_.device, fence_, nullptr);
  vkDestroyCommandPool(engine_.device, pool_, nullptr);
}

void Commands::record(const std::function<void(VkCommandBuffer)>& write) {
  const VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  ok(vkBeginCommandBuffer(commands_, &info));
  write(commands_);
  ok(vkEndCommandBuffer(commands_));
}

void Commands::submit() {
  engine_.submit(commands_, fence_);
  is_pending_ = true;
}

void Commands::wait() {
  CHECK(std::exchange(is_pending_, false));
  ok(vkWaitForFences(engine_.device, 1, &fence_, VK_TRUE, UINT64_MAX));
  ok(vkResetFences(engine_.device, 1, &fence_));
}

Handle<tosac_model> model_of(const Graph& graph) {
  const std::vector<uint8_t> file = write_tosa(graph);
  return make(tosac_model_destroy, tosac_model_load_memory, file.data(), file.size());
}

Handle<tosac_program> create_program(const tosac_context* context, const tosac_model* model) {
  return make(tosac_program_destroy, tosac_program_create, context, model);
}

Handle<tosac_session> create_session(const tosac_program* program) {
  return make(tosac_session_destroy, tosac_session_create, program);
}

Network::Network(TestEngine& engine, const tosac_context* context, Graph source)
    : graph(std::move(source)),
      program(create_program(context, model_of(graph).get())),
      session(create_session(program.get())) {
  Commands setup(engine);
  setup.record([&](VkCommandBuffer commands) {
    ok(tosac_program_record_upload(program.get(), commands));
    ok(tosac_session_record_reset(session.get(), commands));
  });
  setup.submit();
  setup.wait();
  ok(tosac_program_finish_upload(program.get()));
}

Frame::Frame(TestEngine& engine, const Network& network)
    : Frame(engine, network.graph, network.program.get(), network.session.get()) {}

Frame::Frame(TestEngine& engine, const Graph& graph, const tosac_program* program,
             const tosac_session* session)
    : engine_(engine), commands_(engine) {
  tosac_port_needs needs = {sizeof needs};
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    ok(tosac_program_input(program, i, &needs));
    inputs.push_back(place(needs));
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    ok(tosac_program_output(program, i, &needs));
    outputs.push_back(place(needs));
    output_types_.push_back(graph.type(graph.outputs[i].value));
  }
  whole_.size_bytes += kGapBytes;
  ports_ = create_buffer(whole_.usage | kCopies);
  host_ = create_buffer(kCopies);
  for (std::vector<tosac_buffer>* ports : {&inputs, &outputs}) {
    for (tosac_buffer& port : *ports) {
      port.buffer = ports_.handle;
      port.memory = ports_.block.memory;
      port.memory_offset_bytes = ports_.block.offset_bytes;
    }
  }
  bindings = make(tosac_bindings_destroy, tosac_bindings_create, session, inputs.data(),
                  inputs.size(), outputs.data(), outputs.size());
}

Frame::~Frame() {
  bindings.reset();
  for (const Buffer& buffer : {ports_, host_}) {
    vkDestroyBuffer(engine_.device, buffer.handle, nullptr);
    vkFreeMemory(engine_.device, buffer.block.memory, nullptr);
  }
}

tosac_buffer Frame::place(const tosac_port_needs& needs) {
  const VkDeviceSize offset = round_up(whole_.size_bytes + kGapBytes, needs.alignment_bytes);
  whole_.size_bytes = offset + needs.size_bytes;
  whole_.alignment_bytes = std::max(whole_.alignment_bytes, needs.alignment_bytes);
  whole_.usage |= needs.usage;
  whole_.memory_type_bits &= needs.memory_type_bits;
  whole_.stages |= needs.stages;
  whole_.access |= needs.access;
  return {.struct_size = sizeof(tosac_buffer),
          .offset_bytes = offset,
          .size_bytes = needs.size_bytes,
          .usage = needs.usage};
}

Frame::Buffer Frame::create_buffer(VkBufferUsageFlags usage) const {
  Buffer buffer;
  const VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = whole_.size_bytes, .usage = usage};
  ok(vkCreateBuffer(engine_.device, &info, nullptr, &buffer.handle));
  VkMemoryRequirements needs = {};
  vkGetBufferMemoryRequirements(engine_.device, buffer.handle, &needs);
  needs.alignment = std::max(needs.alignment, whole_.alignment_bytes);
  needs.memoryTypeBits &= whole_.memory_type_bits;
  const bool has_address = (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
  buffer.block = engine_.allocate(needs, has_address ? VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT : 0);
  ok(vkBindBufferMemory(engine_.device, buffer.handle, buffer.block.memory,
                        buffer.block.offset_bytes));
  return buffer;
}

void Frame::record() {
  constexpr VkPipelineStageFlags kTransfer = VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags kWrite = VK_ACCESS_TRANSFER_WRITE_BIT;
  const VkBufferCopy all = {.size = whole_.size_bytes};
  commands_.record([&](VkCommandBuffer commands) {
    vkCmdCopyBuffer(commands, host_.handle, ports_.handle, 1, &all);
    // For the buffer alone, so that it cannot stand in for a barrier that tosac has left out.
    VkBufferMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                     .srcAccessMask = kWrite,
                                     .dstAccessMask = whole_.access,
                                     .buffer = ports_.handle,
                                     .size = VK_WHOLE_SIZE};
    vkCmdPipelineBarrier(commands, kTransfer, whole_.stages, 0, 0, nullptr, 1, &barrier, 0,
                         nullptr);
    ok(tosac_bindings_record(bindings.get(), commands));
    barrier.srcAccessMask = whole_.access;
    barrier.dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT;
    vkCmdPipelineBarrier(commands, whole_.stages, kTransfer, 0, 0, nullptr, 1, &barrier, 0,
                         nullptr);
    vkCmdCopyBuffer(commands, ports_.handle, host_.handle, 1, &all);
    record_barrier(commands, kTransfer, kWrite, VK_PIPELINE_STAGE_HOST_BIT,
                   VK_ACCESS_HOST_READ_BIT);
  });
}

void Frame::submit(std::span<const Tensor> tensors) {
  submitted_.assign(whole_.size_bytes, kJunk);
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::ranges::copy(tensors[i].data.view(), &submitted_[inputs[i].offset_bytes]);
  }
  std::ranges::copy(submitted_, static_cast<uint8_t*>(host_.block.mapped));
  commands_.submit();
}

std::vector<Tensor> Frame::finish() {
  commands_.wait();
  const Bytes all(static_cast<const uint8_t*>(host_.block.mapped), whole_.size_bytes);
  std::vector<Tensor> tensors;
  tensors.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Bytes padded = all.subspan(outputs[i].offset_bytes, outputs[i].size_bytes);
    std::ranges::copy(padded, &submitted_[outputs[i].offset_bytes]);
    tensors.push_back(
        {output_types_[i], SharedBytes::copy_of(padded.first(output_types_[i].size_bytes()))});
  }
  EXPECT_TRUE(std::ranges::equal(all, submitted_)) << "a byte outside the outputs was written";
  return tensors;
}

std::vector<Tensor> Frame::run(std::span<const Tensor> tensors) {
  record();
  submit(tensors);
  return finish();
}

std::vector<Tensor> inputs_for(const Graph& graph, int seed) {
  std::vector<Tensor> tensors;
  tensors.reserve(graph.inputs.size());
  for (const Port& port : graph.inputs) {
    tensors.push_back(parse_tensor(
        fmt::format("{}{{random {}}}", graph.type(port.value), 100 * seed + tensors.size())));
  }
  return tensors;
}

}  // namespace tosac::api
