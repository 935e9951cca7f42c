#include "analysis/profile.h"
#include "api/boundary.h"
#include "ethosu/compiler/compiler.h"
#include "ethosu/containers.h"

using namespace tosac;
using namespace tosac::api;

namespace {

Result<ethosu::SystemOptions> read_system(const tosac_ethos_u_options& options) {
  ethosu::SystemOptions system;
  if (options.config_count > 0) TRY(require(static_cast<const void*>(options.configs), "configs"));
  for (const char* path : std::span(options.configs, options.config_count)) {
    TRY(require(path, "a path in configs"));
    system.configs.emplace_back(path);
  }
  if (options.system_config != nullptr) system.system_config = options.system_config;
  if (options.memory_mode != nullptr) system.memory_mode = options.memory_mode;
  if (options.arena_cache_size != nullptr) system.arena_cache_bytes = *options.arena_cache_size;
  return system;
}

Result<ethosu::CompileOptions> read_compile_options(const tosac_ethos_u_options* given) {
  TRY(require(given, "options"));
  tosac_ethos_u_options options = {};
  TRY(read_sized(given, &options, sizeof options, sizeof options, "options"));
  TRY(require(options.target, "target"));
  // A wrong target or goal is reported before a wrong system.
  const Result<ethosu::SystemOptions> system = read_system(options);
  const TargetProfile profile =
      TRY(load_profile(options.target, system.value_or(ethosu::SystemOptions())));
  if (profile.accelerator == nullptr)
    return fail(Code::Usage, "{} is not an Ethos-U", options.target);
  if (options.optimise != TOSAC_GOAL_PERFORMANCE && options.optimise != TOSAC_GOAL_SIZE) {
    return fail(Code::Usage, "there is no goal {}", options.optimise);
  }
  if (!system) return Failure(system.error());
  ethosu::CompileOptions result;
  result.system = TRY(ethosu::load_system(*profile.accelerator, profile.system));
  if (options.optimise == TOSAC_GOAL_SIZE) result.goal = ethosu::Goal::Size;
  return result;
}

}  // namespace

tosac_status tosac_model_to_ethos_u(const tosac_model* model, const tosac_ethos_u_options* options,
                                    tosac_format format, tosac_blob** file) {
  return guarded([&]() -> Result<> {
    TRY(clear(file, "file"));
    TRY(require(model, "model"));
    if (format != TOSAC_FORMAT_NPZ && format != TOSAC_FORMAT_BIN) {
      return fail(Code::Usage, "format {} is neither TOSAC_FORMAT_NPZ nor TOSAC_FORMAT_BIN",
                  format);
    }
    const ethosu::CompileOptions compiling = TRY(read_compile_options(options));
    TRY(require_static(model->model.graph));
    const ethosu::Executable executable = TRY(ethosu::compile(model->model.graph, compiling));
    const Pieces pieces = TRY(ethosu::write_executable(
        executable, format == TOSAC_FORMAT_NPZ ? ethosu::Container::Npz : ethosu::Container::Bin));
    *file = new tosac_blob{joined(pieces)};
    return {};
  });
}
