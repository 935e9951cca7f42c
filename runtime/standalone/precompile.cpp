#include "runtime/standalone/precompile.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

namespace tosac::runtime {
namespace {

// Code that Mesa has cached takes a few milliseconds, and a helper would only repeat that.
constexpr double kCompilingMs = 25;
constexpr size_t kShadersPerHelper = 2;  // At least, to repay opening its device.
constexpr size_t kMaxHelpers = 7;

Result<double> dispatch_nothing(Submitter& submitter, const KernelProgram& program, size_t shader) {
  return submitter.submit_and_wait(TRY(submitter.record(
      [&](VkCommandBuffer commands) { program.record_empty_dispatch(commands, shader); })));
}

Result<> help(const LogicalDevice& main, const plan::Plan& plan, const DiskCache& cache,
              std::atomic<size_t>& next) {
  const auto device = TRY(LogicalDevice::open(main.instance, main.physical, false));
  Submitter submitter = TRY(Submitter::create(*device->context, device->queue));
  for (size_t shader = next++; shader < plan.shaders.size(); shader = next++) {
    const auto program = TRY(create_one_shader_program(*device->context, plan, shader, cache));
    std::ignore = TRY(dispatch_nothing(submitter, *program, shader));
  }
  return {};
}

}  // namespace

Result<> precompile(LogicalDevice& device, const KernelProgram& program, const plan::Plan& plan,
                    const DiskCache& cache) {
  const size_t count = plan.shaders.size();
  if (!device.physical.info.driver.starts_with("llvmpipe") || !plan.buffer_addresses ||
      count <= kShadersPerHelper) {
    return {};
  }
  const size_t spare_cores = std::max(std::thread::hardware_concurrency(), 1U) - 1;
  Submitter submitter = TRY(Submitter::create(*device.context, device.queue));
  std::atomic<size_t> next = 0;
  // Their results do not matter: the first run compiles whatever they have not.
  std::vector<std::future<Result<>>> helpers;
  for (size_t shader = next++; shader < count; shader = next++) {
    if (TRY(dispatch_nothing(submitter, program, shader)) < kCompilingMs) continue;
    const size_t left = count - std::min(next.load(), count);
    while (helpers.size() < std::min({spare_cores, kMaxHelpers, left / kShadersPerHelper})) {
      helpers.push_back(std::async([&] { return help(device, plan, cache, next); }));
    }
  }
  return {};
}

}  // namespace tosac::runtime
