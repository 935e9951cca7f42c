#include <fmt/format.h>
#include <png.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <future>

#include "files.h"
#include "renderer.h"

namespace engine {
namespace {

using Size = std::pair<uint32_t, uint32_t>;

struct Options {
  Size size = {160, 90};
  Size new_size = {320, 180};
  int frames = 12;
  std::string backend = "auto";
  bool no_features = false;
  std::string output = "engine.png";
  std::string rendered;
};

constexpr const char* kBackends[] = {"auto", "compute", "data-graph"};  // By tosac_backend.

upscaler::OutputFile encode(Renderer& renderer, const Image& image, const std::string& path) {
  const std::vector<uint8_t> pixels = renderer.read_back(image);
  png_image png = {.version = PNG_IMAGE_VERSION,
                   .width = image.size.width,
                   .height = image.size.height,
                   .format = PNG_FORMAT_RGBA};
  std::vector<uint8_t> file(PNG_IMAGE_PNG_SIZE_MAX(png));
  size_t size = file.size();
  if (png_image_write_to_memory(&png, file.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, png.message));
  }
  file.resize(size);
  return {path, std::move(file)};
}

void save(Renderer& renderer, const Upscaling::Frame& frame, const Options& options) {
  std::vector files = {encode(renderer, frame.upscaled, options.output)};
  if (!options.rendered.empty())
    files.push_back(encode(renderer, frame.rendered, options.rendered));
  upscaler::write_files(files);
  for (size_t i = 0; i < files.size(); ++i) {
    const VkExtent2D size = (i == 0 ? frame.upscaled : frame.rendered).size;
    fmt::print("Wrote {}, {}x{}\n", files[i].path, size.width, size.height);
  }
}

void run(const Options& options) {
  const Gpu gpu(std::ranges::find(kBackends, options.backend) - kBackends, !options.no_features);
  tosac_context_info info = {sizeof info};
  check_tosac(tosac_context_get_info(gpu.context, &info));
  fmt::print("{}, with the {} back end\n", gpu.name, kBackends[info.backend]);

  const Passes passes(gpu);
  const auto prepare = [&](Size size) {
    return std::make_shared<Upscaling>(gpu, passes, VkExtent2D{size.first, size.second});
  };
  Renderer renderer(gpu);
  std::shared_ptr<Upscaling> upscaling = prepare(options.size);
  // The next resolution compiles while this one renders. A game would poll for it, not block.
  auto next = std::async(std::launch::async, prepare, options.new_size);
  Upscaling::Frame last;
  for (int frame = 0; frame < options.frames; ++frame) {
    if (frame == (options.frames + 1) / 2) upscaling = next.get();
    last = renderer.draw(upscaling, static_cast<float>(frame) / 30);
  }
  fmt::print("Rendered and upscaled {} frames, {} in flight\n", options.frames, kFramesInFlight);
  save(renderer, last, options);
}

int parse_and_run(int count, char** arguments) {
  Options options;
  CLI::App app("Renders frames on its own Vulkan device, and has tosac double their size there.");
  app.option_defaults()->always_capture_default();
  // Doubled, this is the largest image that every device has.
  const CLI::Range side(1, 2048);
  app.add_option("--size", options.size, "The size to render at, as WxH")
      ->delimiter('x')
      ->check(side);
  app.add_option("--new-size", options.new_size, "The size for the second half of the frames")
      ->delimiter('x')
      ->check(side);
  app.add_option("--frames", options.frames, "How many to render")->check(CLI::Range(1, 1 << 20));
  app.add_option("--backend", options.backend, "How tosac runs the network")
      ->check(CLI::IsMember(std::vector<std::string>(std::from_range, kBackends)));
  app.add_flag("--no-features", options.no_features, "Enable no device feature for tosac");
  app.add_option("-o,--output", options.output, "A PNG of the last frame, upscaled");
  app.add_option("--rendered", options.rendered, "A PNG of the last frame, as it was rendered");
  try {
    app.parse(count, arguments);
    if (!options.rendered.empty() && upscaler::same_file(options.rendered, options.output)) {
      throw CLI::ValidationError("--rendered and --output name the same file");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  run(options);
  return 0;
}

}  // namespace
}  // namespace engine

int main(int count, char** arguments) try {
  return engine::parse_and_run(count, arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "engine: error: %s\n", error.what());
  return 1;
}
