#include "runtime/cache/plan_cache.h"

#include "runtime/cache/plan_codec.h"

namespace tosac::runtime {
namespace {

// Of the planner's compiled code, all that it calls, and the codec.
constexpr std::string_view kPlannerHash =
#include "embedded/planner_hash.inc"
    ;

}  // namespace

Result<plan::Plan> cached_plan(const Graph& graph, const plan::DeviceCaps& caps,
                               const plan::Options& options, const DiskCache& cache) {
  if (!cache.enabled()) return plan::make_plan(graph, caps, options);
  std::string key = fmt::format("plan\n{}\n", kPlannerHash);
  encode_request(graph, caps, options, key);
  if (const std::optional<SharedBytes> known = cache.get(key)) {
    if (std::optional<plan::Plan> plan = decode_plan(known->view())) return *std::move(plan);
  }
  plan::Plan plan = TRY(plan::make_plan(graph, caps, options));
  cache.put(key, bytes_of(encode_plan(plan)));
  return plan;
}

}  // namespace tosac::runtime
