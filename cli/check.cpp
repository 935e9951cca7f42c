#include "cli/check.h"

#include <algorithm>
#include <filesystem>
#include <variant>

#include "analysis/check/check.h"
#include "base/parallel.h"
#include "base/sha256.h"
#include "cli/ethosu.h"
#include "cli/inputs.h"
#include "cli/shaders.h"
#include "cli/tensors.h"

namespace tosac::cli {
namespace {

using ModelOrProgram = std::variant<Model, pte::Program>;

// At each comma that is not within the path of a file.
std::vector<std::string> split_profiles(std::span<const std::string> lists) {
  std::vector<std::string> names;
  for (std::string_view rest : lists) {
    while (!rest.empty()) {
      const size_t first = std::min(rest.find(','), rest.size());
      size_t end = rest.size();
      std::error_code ignored;
      while (end > first && !std::filesystem::is_regular_file(rest.substr(0, end), ignored))
        end = rest.rfind(',', end - 1);
      if (end > 0) names.emplace_back(rest.substr(0, end));
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }
  return names;
}

Result<std::vector<TargetProfile>> open_profiles(const Arguments& arguments) {
  std::vector<std::string> names;
  for (const std::string& name : split_profiles(arguments.check.profiles)) {
    if (name == "all") {
      for (const ethosu::Accelerator& npu : ethosu::accelerators()) names.emplace_back(npu.name);
    } else {
      names.push_back(name);
    }
  }
  if (names.empty()) return fail(Code::Usage, "--target-profile names no profile");
  std::vector<TargetProfile> profiles;
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) != name) continue;
    TargetProfile profile = TRY(open_profile(*name, arguments));
    // Results are told apart by the name, which a copy of a profile may have kept.
    if (std::ranges::contains(names, profile.name) ||
        std::ranges::contains(profiles, profile.name, &TargetProfile::name))
      profile.name = *name;
    if (profile.accelerator != nullptr) std::ignore = TRY(compile_options(profile, arguments));
    profiles.push_back(std::move(profile));
  }
  const auto is_npu = [](const TargetProfile& profile) { return profile.accelerator != nullptr; };
  if (std::ranges::all_of(profiles, is_npu) || std::ranges::none_of(profiles, is_npu)) {
    TRY(check_options_apply(profiles[0].accelerator, arguments));
  }
  return profiles;
}

Result<ModelOrProgram> open_checked(const Arguments& arguments, CheckReport& report) {
  const std::optional<ethosu::Container> container = ethosu::container_of(report.file.view());
  if (container || pte::is_pte(report.file.view())) {
    if (!arguments.input_shapes.empty() || !arguments.shaders.empty() ||
        arguments.goal != ethosu::Goal::Performance) {
      return fail(Code::Usage,
                  "{} is already compiled, so --input-shape, --shader and --optimise do not apply",
                  arguments.model);
    }
    report.format = container ? format_as(*container) : "pte";
    return within(arguments.model,
                  container ? check::program_of_executable(report.file) : pte::read(report.file));
  }
  Model model = TRY(open_model(arguments.model, report.file));
  TRY(resize_model(model, arguments));
  TRY(supply_shaders(model, arguments));
  report.format = kFormatNames[std::to_underlying(*format_of_contents(report.file.view()))];
  return model;
}

Result<check::Report> check_one(const ModelOrProgram& subject, const check::Options& options) {
  const Model* model = std::get_if<Model>(&subject);
  if (model == nullptr) return check::check_program(std::get<pte::Program>(subject), options);
  if (options.profile.accelerator == nullptr) return check::check_for_vulkan(*model, options);
  TRY(require_static_for_npu(model->graph));
  return check::check_for_npu(model->graph, options);
}

}  // namespace

Result<CheckReport> check_command(const Arguments& arguments) {
  const std::vector<TargetProfile> profiles = TRY(open_profiles(arguments));
  CheckReport report = {.path = arguments.model, .request = arguments.check};
  report.request.compatibility |= !report.request.performance;
  report.file = TRY(read_model_file(arguments.model));
  if (arguments.json)
    report.hash = std::async([file = report.file] { return sha256(file.view()); });
  const ModelOrProgram subject = TRY(open_checked(arguments, report));
  std::vector<Result<check::Report>> results(profiles.size());
  parallel_for(profiles.size(), [&](size_t i) {
    results[i] = check_one(
        subject, {profiles[i], arguments.check.performance, arguments.goal, arguments.engine});
  });
  for (Result<check::Report>& result : results)
    report.profiles.push_back(TRY(within(arguments.model, std::move(result))));
  return report;
}

}  // namespace tosac::cli
