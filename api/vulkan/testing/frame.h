#pragma once

#include <functional>
#include <span>
#include <vector>

#include "api/vulkan/testing/test_engine.h"
#include "tosa/graph.h"

namespace tosac::api {

// A command buffer, and the fence for it.
class Commands {
 public:
  explicit Commands(TestEngine& engine);
  Commands(const Commands&) = delete;
  ~Commands();

  void record(const std::function<void(VkCommandBuffer)>& write);
  void submit();
  void wait();

 private:
  TestEngine& engine_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  VkFence fence_ = VK_NULL_HANDLE;
  bool is_pending_ = false;
};

Handle<tosac_model> model_of(const Graph& graph);
Handle<tosac_program> create_program(const tosac_context* context, const tosac_model* model);
Handle<tosac_session> create_session(const tosac_program* program);

// A compiled graph, with its weights uploaded and its variables reset.
struct Network {
  Network(TestEngine& engine, const tosac_context* context, Graph source);

  Graph graph;
  Handle<tosac_program> program;
  Handle<tosac_session> session;
};

// One frame in flight. All its ports share one buffer, with junk before, between and after them.
class Frame {
 public:
  Frame(TestEngine& engine, const Graph& graph, const tosac_program* program,
        const tosac_session* session);
  Frame(TestEngine& engine, const Network& network);
  Frame(const Frame&) = delete;
  ~Frame();

  // Copies in, executes and copies out, with no more synchronisation than the ports ask for.
  void record();
  void submit(std::span<const Tensor> tensors);
  // Waits, and checks that nothing but the outputs was written.
  std::vector<Tensor> finish();
  std::vector<Tensor> run(std::span<const Tensor> tensors);

  std::vector<tosac_buffer> inputs;
  std::vector<tosac_buffer> outputs;
  Handle<tosac_bindings> bindings = {nullptr, tosac_bindings_destroy};

 private:
  struct Buffer {
    VkBuffer handle = VK_NULL_HANDLE;
    tosac_memory block = {};
  };

  tosac_buffer place(const tosac_port_needs& needs);
  Buffer create_buffer(VkBufferUsageFlags usage) const;

  TestEngine& engine_;
  Commands commands_;
  std::vector<TensorType> output_types_;
  tosac_port_needs whole_ = {.alignment_bytes = 1, .memory_type_bits = UINT32_MAX};
  Buffer ports_;
  Buffer host_;
  std::vector<uint8_t> submitted_;
};

// Seeded, over the whole range of each integer type.
std::vector<Tensor> inputs_for(const Graph& graph, int seed);

}  // namespace tosac::api
