#include "network.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <span>

#include "built_in_models.h"
#include "error.h"
#include "files.h"

namespace upscaler {
namespace {

void check(tosac_status status) {
  switch (status) {
    case TOSAC_OK: return;
    case TOSAC_ERROR_USAGE: throw Error(Exit::Usage, tosac_last_error());
    case TOSAC_ERROR_MALFORMED:
    case TOSAC_ERROR_UNDEFINED: throw Error(Exit::BadInput, tosac_last_error());
    case TOSAC_ERROR_UNSUPPORTED: throw Error(Exit::Unsupported, tosac_last_error());
    default: throw Error(Exit::Failed, tosac_last_error());
  }
}

Owned<tosac_model> load(const void* data, size_t size_bytes) {
  Owned<tosac_model> model;
  check(tosac_model_load_memory(data, size_bytes, std::out_ptr(model)));
  return model;
}

// Reads {"PORT": {"KEY": number, ...}, ...}, which is all that the training scripts write.
double scales_entry(std::string_view json, std::string_view port, std::string_view key) {
  const auto skip_past = [&](std::string_view name) {
    const size_t colon = json.find(':', json.find(fmt::format("\"{}\"", name)));
    json.remove_prefix(std::min(json.find_first_not_of(": \t\r\n", colon), json.size()));
  };
  skip_past(port);
  json = json.substr(0, json.find('}'));
  skip_past(key);
  double value = NAN;
  std::from_chars(json.data(), json.data() + json.size(), value);
  return value;
}

Quantisation read_quantisation(Bytes file, std::string_view port, const std::string& path) {
  const std::string_view json(reinterpret_cast<const char*>(file.data()), file.size());
  if (json.contains('\0'))
    throw Error(Exit::BadInput,
                path + R"(: this is not JSON in UTF-8, with a "scale" for each port)");
  const Quantisation result = {scales_entry(json, port, "scale"),
                               scales_entry(json, port, "zero_point")};
  if (!(std::isnormal(result.scale) && result.scale > 0 && std::abs(result.zero_point) <= 128)) {
    throw Error(
        Exit::BadInput,
        fmt::format(R"({}: "{}" needs a positive "scale" and an int8 "zero_point")", path, port));
  }
  return result;
}

Error not_an_upscaler() {
  return {Exit::Unsupported, "the model must take one int8[1,H,W,3] and give one int8[1,2H,2W,3]"};
}

Owned<tosac_model> with_size(const tosac_model* model, int64_t width, int64_t height) {
  size_t inputs = 0;
  size_t outputs = 0;
  tosac_port port = {sizeof port};
  check(tosac_model_port_counts(model, &inputs, &outputs));
  if (inputs != 1 || outputs != 1) throw not_an_upscaler();
  check(tosac_model_input(model, 0, &port));
  if (port.dtype != TOSAC_DTYPE_INT8 || port.rank != 4 || port.shape[3] != 3) {
    throw not_an_upscaler();
  }

  const int64_t dimensions[] = {1, height, width, 3};
  const tosac_shape shape = {4, dimensions};
  Owned<tosac_model> sized;
  check(tosac_model_with_input_shapes(model, &shape, 1, std::out_ptr(sized)));

  const int64_t doubled[] = {1, 2 * height, 2 * width, 3};
  check(tosac_model_output(sized.get(), 0, &port));
  if (port.dtype != TOSAC_DTYPE_INT8 ||
      !std::ranges::equal(std::span(port.shape, port.rank), doubled)) {
    throw not_an_upscaler();
  }
  return sized;
}

// A runner takes the TOSA model just as well, but an application would ship the VGF.
Owned<tosac_model> through_vgf(const tosac_model* model) {
  Owned<tosac_blob> vgf;
  check(tosac_model_to_vgf(model, std::out_ptr(vgf)));
  const void* data = nullptr;
  size_t size_bytes = 0;
  check(tosac_blob_bytes(vgf.get(), &data, &size_bytes));
  return load(data, size_bytes);
}

}  // namespace

Network load_network(const std::string& name, std::string scales_path) {
  Network network;
  std::vector<uint8_t> scales;
  if (name == "ptq" || name == "qat") {
    const Bytes model = name == "ptq" ? Bytes(kPtqModel) : Bytes(kQatModel);
    network.model = load(model.data(), model.size());
    scales.assign_range(name == "ptq" ? Bytes(kPtqScales) : Bytes(kQatScales));
  } else {
    check(tosac_model_load_file(name.c_str(), std::out_ptr(network.model)));
    network.paths.push_back(name);
    if (scales_path.empty()) {
      scales_path = std::filesystem::path(name).replace_extension(".json");
      if (!std::filesystem::exists(scales_path)) {
        throw Error(Exit::BadInput,
                    fmt::format("{}: its scales are not in {}; name their file with --scales", name,
                                scales_path));
      }
    }
  }
  if (!scales_path.empty()) {
    scales = read_file(scales_path);
    network.paths.push_back(scales_path);
  }
  network.input = read_quantisation(scales, "input", scales_path);
  network.output = read_quantisation(scales, "output", scales_path);
  return network;
}

Runner::Runner(const Network& network, int width, int height, tosac_backend backend,
               const std::string& device) {
  Owned<tosac_model> model = with_size(network.model.get(), width, height);
  if (backend != TOSAC_BACKEND_REFERENCE) model = through_vgf(model.get());
  const tosac_runner_options options = {sizeof options, backend, device.c_str()};
  check(tosac_runner_create(model.get(), &options, std::out_ptr(runner_)));
}

std::vector<int8_t> Runner::run(const std::vector<int8_t>& input) {
  std::vector<int8_t> output(4 * input.size());
  const tosac_input source = {input.data(), input.size()};
  const tosac_output target = {output.data(), output.size()};
  check(tosac_runner_run(runner_.get(), &source, 1, &target, 1));
  return output;
}

tosac_runner_info Runner::info() const {
  tosac_runner_info info = {sizeof info};
  check(tosac_runner_get_info(runner_.get(), &info));
  return info;
}

}  // namespace upscaler
