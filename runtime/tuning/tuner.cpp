#include "runtime/tuning/tuner.h"

#include <algorithm>
#include <limits>
#include <map>

#include "runtime/cache/disk_cache.h"
#include "runtime/runner.h"
#include "runtime/tuning/choices.h"

namespace tosac::runtime {
namespace {

// A smaller gain is likely to be noise.
constexpr double kClearlyFaster = 0.95;
constexpr double kUntimed = std::numeric_limits<double>::infinity();

struct Timing {
  std::string schedule;
  double ms = kUntimed;
};
using Timings = std::map<std::string, Timing>;  // By layer.

// Runs once more, and keeps each layer's fastest time.
Result<> time_layers(Runner& runner, Timings& fastest) {
  const std::vector<double> times = TRY(runner.profile());
  std::map<std::string, double> totals;
  for (size_t i = 0; const plan::Dispatch& dispatch : runner.dispatches()) {
    totals[dispatch.layer] += times[i++];
    fastest[dispatch.layer].schedule = dispatch.schedule;
  }
  for (const auto& [layer, ms] : totals) fastest[layer].ms = std::min(fastest[layer].ms, ms);
  return {};
}

std::vector<TunedLayer> layers_of(std::span<const plan::Dispatch> dispatches) {
  std::vector<TunedLayer> layers;
  for (const plan::Dispatch& dispatch : dispatches) {
    if (dispatch.layer.empty() ||
        std::ranges::contains(layers, dispatch.layer, &TunedLayer::layer)) {
      continue;
    }
    layers.push_back({dispatch.layer, dispatch.operators.empty() ? "" : dispatch.operators.front(),
                      dispatch.candidates, dispatch.schedule, dispatch.schedule});
  }
  return layers;
}

void restore_default(TunedLayer& layer) {
  layer.schedule = layer.default_schedule;
  layer.ms = layer.default_ms;
}

plan::Choices choices_of(std::span<const TunedLayer> layers) {
  plan::Choices choices;
  for (const TunedLayer& layer : layers) {
    if (layer.schedule != layer.default_schedule) choices[layer.layer] = layer.schedule;
  }
  return choices;
}

// Every trial takes turns with the default plan, so that a slow spell of the device hits both.
class Tuner {
 public:
  Tuner(const Device& device, const Graph& graph, std::span<const Tensor> inputs,
        const TuningOptions& options, Runner usual)
      : device_(device),
        graph_(graph),
        inputs_(inputs),
        options_(options),
        usual_(std::move(usual)) {}

  Result<Tuning> run() && {
    const std::vector<Tensor> expected = TRY(usual_.run(inputs_));
    tuning_.layers = layers_of(usual_.dispatches());
    size_t rounds = 1;
    for (const TunedLayer& layer : tuning_.layers) rounds = std::max(rounds, layer.candidates);
    for (size_t round = 0; round < rounds; ++round) {
      if (options_.progress) options_.progress(round, rounds);
      TRY(round == 0 ? time_defaults() : try_candidate(round));
    }

    const plan::Choices fastest = choices_of(tuning_.layers);
    const plan::Choices kept =
        TRY(harmless_choices(fastest, [&](const plan::Choices& choices) -> Result<bool> {
          Result<Runner> trial = load({.tuned = choices});
          if (is_past_a_limit(trial)) return false;
          return TRY(TRY(std::move(trial)).run(inputs_)) == expected;
        }));
    tuning_.rejected = fastest.size() - kept.size();
    for (TunedLayer& layer : tuning_.layers) {
      if (!kept.contains(layer.layer)) restore_default(layer);
    }
    TRY(confirm(kept));
    return std::move(tuning_);
  }

 private:
  static bool is_past_a_limit(const Result<Runner>& trial) {
    return !trial && trial.error().code == Code::Unsupported;
  }

  Result<Runner> load(const plan::Options& options) const {
    Runner runner = TRY(Runner::trial(device_, graph_, options));
    TRY(runner.set_inputs(inputs_));
    std::ignore = TRY(runner.execute());
    return runner;
  }

  Result<> time_defaults() {
    Timings usual;
    for (int i = 0; i < options_.iterations; ++i) TRY(time_layers(usual_, usual));
    for (TunedLayer& layer : tuning_.layers) layer.ms = layer.default_ms = usual[layer.layer].ms;
    return {};
  }

  // Gives every layer this candidate at once.
  Result<> try_candidate(size_t candidate) {
    Result<Runner> loaded = load({.candidate = candidate});
    if (is_past_a_limit(loaded)) return {};
    Runner trial = TRY(std::move(loaded));
    Timings usual;
    Timings tried;
    for (int i = 0; i < options_.iterations; ++i) {
      TRY(time_layers(usual_, usual));
      TRY(time_layers(trial, tried));
    }
    for (TunedLayer& layer : tuning_.layers) {
      const Timing& timing = tried[layer.layer];
      const double ratio = timing.ms / usual[layer.layer].ms;
      if (timing.schedule != layer.default_schedule && ratio < kClearlyFaster &&
          ratio * layer.default_ms < layer.ms) {
        layer.schedule = timing.schedule;
        layer.ms = ratio * layer.default_ms;
      }
    }
    return {};
  }

  // Layers were timed apart, but share caches and may overlap. The whole must be faster too.
  Result<> confirm(const plan::Choices& choices) {
    Runner tuned = TRY(load({.tuned = choices}));
    tuning_.default_ms = tuning_.ms = kUntimed;
    for (int i = 0; i < options_.iterations; ++i) {
      tuning_.default_ms = std::min(tuning_.default_ms, TRY(usual_.execute()));
      tuning_.ms = std::min(tuning_.ms, TRY(tuned.execute()));
    }
    if (choices.empty() || tuning_.ms >= tuning_.default_ms) {
      tuning_.ms = tuning_.default_ms;
      std::ranges::for_each(tuning_.layers, restore_default);
    }
    return {};
  }

  const Device& device_;
  const Graph& graph_;
  std::span<const Tensor> inputs_;
  const TuningOptions& options_;
  Runner usual_;
  Tuning tuning_;
};

Result<> save(const Device& device, std::span<const TunedLayer> layers) {
  plan::Choices choices = load_choices(device);
  for (const TunedLayer& layer : layers) choices.erase(layer.layer);
  choices.merge(choices_of(layers));
  if (store_choices(device, choices)) return {};
  return fail(Code::Output, "cannot write the choices to the cache folder");
}

}  // namespace

Result<plan::Choices> harmless_choices(
    const plan::Choices& wanted,
    const std::function<Result<bool>(const plan::Choices&)>& is_harmless) {
  plan::Choices kept;
  std::vector pending = {std::pair(wanted.begin(), wanted.end())};
  while (!pending.empty()) {
    const auto [first, past] = pending.back();
    pending.pop_back();
    if (first == past) continue;
    plan::Choices trial = kept;
    trial.insert(first, past);
    if (TRY(is_harmless(trial))) {
      kept = std::move(trial);
    } else if (const auto middle = std::next(first, std::distance(first, past) / 2);
               middle != first) {
      pending.emplace_back(middle, past);
      pending.emplace_back(first, middle);
    }
  }
  return kept;
}

Result<Tuning> tune(const Device& device, const Graph& graph, std::span<const Tensor> inputs,
                    const TuningOptions& options) {
  if (!device.cache().enabled()) return fail(Code::Usage, "tuning needs a cache folder");
  TRY(save(device, {}));  // To fail now, and not after minutes.
  Tuning tuning =
      TRY(Tuner(device, graph, inputs, options, TRY(Runner::compute(device, graph))).run());
  TRY(save(device, tuning.layers));
  return tuning;
}

}  // namespace tosac::runtime
