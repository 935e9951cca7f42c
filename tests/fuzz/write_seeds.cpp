// write_seeds FOLDER FILES...: writes a small graph of every operator, some random ones and the
// given models in each format that tosac writes, into a folder for each fuzz target. A given
// Ethos-U output becomes a block stream, which has no checksums.
#include <filesystem>
#include <random>

#include "analysis/model.h"
#include "base/file.h"
#include "converter/formats.h"
#include "ethosu/compiler/compiler.h"
#include "ethosu/compiler/mlw_encoder.h"
#include "ethosu/containers.h"
#include "tests/fuzz/properties.h"
#include "tosa/testing/random_graph.h"
#include "tosa/testing/samples.h"

namespace tosac::fuzz {
namespace {

class Seeds {
 public:
  explicit Seeds(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // What a format cannot hold is left out of it.
  void add(const std::string& name, const Graph& graph) {
    for (const Format format : {Format::Vgf, Format::Tosa, Format::Json, Format::Mlir}) {
      const Result<Pieces> file = write_model(graph, format);
      if (!file) continue;
      save(kFormatNames[std::to_underlying(format)], name, joined(*file));
      if (format == Format::Vgf) save("spirv", name, joined(*file));
    }
    // The NPUs take turns, and a U85 takes what its turn's cannot run.
    const std::span npus = ethosu::accelerators();
    for (const ethosu::Accelerator* npu : {&npus[++turn_ % npus.size()], &npus.back()}) {
      const Result<ethosu::Executable> executable = ethosu::compile(graph, {default_system(*npu)});
      if (!executable) continue;
      add_stream(name, *executable);
      if (turn_ % 8 == 0) {
        save("npz", name, joined(*write_executable(*executable, ethosu::Container::Npz)));
      }
      break;
    }
  }

  void add_stream(const std::string& name, const ethosu::Executable& executable) const {
    save("stream", name, joined(*write_executable(executable, ethosu::Container::Bin)));
  }

  void add_weights() const {
    std::mt19937 random(0);
    for (const int spread : {1, 7, 40, 255}) {
      for (const unsigned one_in : {1, 2, 30}) {
        std::vector<int16_t> weights(300);
        for (int16_t& weight : weights) {
          const int value = static_cast<int>(random() % (2 * spread + 1)) - spread;
          if (random() % one_in == 0) weight = static_cast<int16_t>(value);
        }
        save("mlw", fmt::format("{}_{}", spread, one_in), ethosu::encode_mlw(weights));
      }
    }
  }

 private:
  void save(std::string_view target, const std::string& name, Bytes contents) const {
    std::filesystem::create_directories(folder_ / target);
    must("the folder takes files", write_file(folder_ / target / name, contents));
  }

  std::filesystem::path folder_;
  size_t turn_ = 0;
};

void write_seeds(std::span<char*> arguments) {
  Seeds seeds(arguments[0]);
  for (const OpInfo& row : all_ops()) {
    if (row.signatures.empty()) continue;
    const std::vector<Graph> graphs = sample_graphs(row);
    for (const size_t i : {size_t{0}, graphs.size() / 2, graphs.size() - 1}) {
      seeds.add(fmt::format("{}_{}", row.name, i), graphs[i]);
    }
  }
  seeds.add("control_flow", control_flow_sample());
  for (int seed = 0; seed < 60; ++seed) {
    seeds.add(fmt::format("random_{}", seed), random_graph(seed, 1 + seed % 4).graph);
  }
  for (size_t i = 1; i < arguments.size(); ++i) {
    const SharedBytes file = must("the file opens", read_file(arguments[i]));
    if (ethosu::container_of(file.view())) {
      seeds.add_stream(fmt::format("stream_{}", i),
                       must("it loads", ethosu::read_executable(file)));
    } else {
      seeds.add(fmt::format("model_{}", i), must("it loads", load_model(file)).graph);
    }
  }
  seeds.add_weights();
}

}  // namespace
}  // namespace tosac::fuzz

int main(int count, char** arguments) try {
  if (count < 2) return 2;
  tosac::fuzz::write_seeds(std::span(arguments, count).subspan(1));
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
