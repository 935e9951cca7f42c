#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <optional>

#include "codecs.h"
#include "error.h"
#include "files.h"
#include "scene.h"
#include "upscale.h"

namespace upscaler {
namespace {

// By tosac_backend.
constexpr const char* kBackendNames[] = {"auto", "compute", "data-graph", "reference"};

constexpr const char* kExamples = R"(Examples:
  upscaler photo.jpg -o large.png
  upscaler photo.jpg -o large.png --validate --side-by-side compare.png
  upscaler -o scene.png    Renders a test scene, halves it and upscales that

Exit codes: 1 a mismatch, 2 wrong usage, 3 a bad input, 4 unsupported, 5 a failed device or output.)";

struct Arguments {
  std::optional<std::string> input;
  std::string output = "upscaled.png";
  std::string side_by_side;
  std::string model = "qat";
  std::string scales;
  UpscaleOptions options;
};

// Empty after --help.
std::optional<Arguments> parse(int argc, char** argv) {
  Arguments arguments;
  std::string backend = "auto";
  const std::vector<std::string> backends(std::from_range, kBackendNames);
  CLI::App app("Doubles a picture's size with an int8 neural network, on Vulkan.", "upscaler");
  app.usage("upscaler [INPUT] [-o OUTPUT] [OPTIONS]");
  app.footer(kExamples);
  app.get_formatter()->enable_footer_formatting(false);
  app.add_option("input", arguments.input, "A PNG or JPEG; without one, a test scene");
  app.add_option("-o,--output", arguments.output, "A PNG, or a JPEG if it is named so")
      ->capture_default_str();
  app.add_option("--side-by-side", arguments.side_by_side, "Also write bilinear beside the result");
  app.add_flag("--validate", arguments.options.validate, "Compare with the reference interpreter");
  app.add_option("--model", arguments.model, "ptq, qat, or a .tosa or .vgf file")
      ->capture_default_str();
  app.add_option("--scales", arguments.scales, "The model's scales, if not in the .json beside it");
  app.add_option("--backend", backend)->check(CLI::IsMember(backends))->capture_default_str();
  app.add_option("--device", arguments.options.device, "An index or part of a name");
  app.add_option("--tile", arguments.options.max_tile_side, "The longest side of a tile")
      ->check(CLI::Range(4 * kTileMargin, kMaxTileSide));
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(Exit::Usage, fmt::format("{}\n  see upscaler --help", error.what()));
  }
  if (app.count("input") > 0 && !arguments.input) throw Error(Exit::Usage, "the input has no name");
  if (arguments.output.empty()) throw Error(Exit::Usage, "the output has no name");
  if (!arguments.side_by_side.empty() && same_file(arguments.side_by_side, arguments.output)) {
    throw Error(Exit::Usage, "--side-by-side and --output name the same file");
  }
  arguments.options.backend = std::ranges::find(backends, backend) - backends.begin();
  arguments.options.warm_up = !arguments.input && backend != "reference";
  return arguments;
}

void check_outputs(const Arguments& arguments, std::vector<std::string> inputs) {
  if (arguments.input) inputs.push_back(*arguments.input);
  for (const std::string& output : {arguments.output, arguments.side_by_side}) {
    for (const std::string& input : inputs) {
      if (output.empty() || !same_file(input, output)) continue;
      throw Error(Exit::Usage, "an output would overwrite the input " + input);
    }
  }
}

void print_run(const Picture& input, const Upscaled& result, bool warmed_up) {
  const Tiling& tiling = result.tiling;
  const size_t tiles = tiling.columns.size() * tiling.rows.size();
  fmt::print("device: {}, {} back end\n", result.device_name, kBackendNames[result.backend]);
  fmt::print(
      "size:   {}x{} to {}x{}{}\n", input.width, input.height, result.picture.width,
      result.picture.height,
      tiles > 1 ? fmt::format(", in {} tiles of {}x{}", tiles, tiling.width, tiling.height) : "");
  fmt::print(
      "time:   {:.1f} ms{}\n", result.run_ms,
      warmed_up || result.backend == TOSAC_BACKEND_REFERENCE ? "" : ", with the driver's warm-up");
}

void run(const Arguments& arguments) {
  const Network network = load_network(arguments.model, arguments.scales);
  check_outputs(arguments, network.paths);
  const Picture scene = arguments.input ? Picture() : render_scene(960, 540);
  const Picture input = arguments.input ? read_picture(*arguments.input) : halve(scene);
  const Upscaled result = upscale(input, network, arguments.options);
  print_run(input, result, arguments.options.warm_up);
  if (!arguments.input) {
    fmt::print("PSNR:   {:.2f} dB against the full-size scene; bilinear gets {:.2f} dB\n",
               psnr(result.picture, scene), psnr(double_bilinear(input), scene));
  }
  if (result.different != 0) {
    throw Error(Exit::Mismatch, fmt::format("{} of {} values differ from the reference's",
                                            result.different, result.compared));
  }

  std::vector<OutputFile> files;
  files.push_back(encode_picture(result.picture, arguments.output));
  if (!arguments.side_by_side.empty()) {
    const Picture both = side_by_side(double_bilinear(input), result.picture);
    files.push_back(encode_picture(both, arguments.side_by_side));
  }
  write_files(files);
  for (const OutputFile& file : files) fmt::print("wrote:  {}\n", file.path);
  if (arguments.options.validate) {
    fmt::print("bit-exact: all {} values equal the reference's\n", result.compared);
  }
}

int report(Exit exit, const char* message) noexcept {
  std::fflush(stdout);
  std::fprintf(stderr, "upscaler: error: %s\n", message);
  return static_cast<int>(exit);
}

}  // namespace
}  // namespace upscaler

int main(int argc, char** argv) {
  using namespace upscaler;
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails like any other.
  try {
    if (const std::optional<Arguments> arguments = parse(argc, argv)) run(*arguments);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw Error(Exit::Failed, "cannot write to standard output");
    }
    return 0;
  } catch (const Error& error) {
    return report(error.exit, error.what());
  } catch (const std::bad_alloc&) {
    return report(Exit::Failed, "out of memory");
  } catch (const std::exception& error) {
    return report(Exit::Failed, error.what());
  }
}
