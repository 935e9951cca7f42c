// Converts, runs and validates a model: consumer MODEL INPUT.raw OUTPUT.raw. It is C++, and uses
// streams and exceptions, so that its own standard library is at work beside tosac's.
#include <tosac/tosac.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <vector>

namespace {

void check(tosac_status status) {
  if (status != TOSAC_OK) throw std::runtime_error(tosac_last_error());
}

tosac_model* converted(const tosac_model* model) {
  tosac_blob* vgf = nullptr;
  const void* data = nullptr;
  size_t size = 0;
  tosac_model* artifact = nullptr;
  check(tosac_model_to_vgf(model, &vgf));
  check(tosac_blob_bytes(vgf, &data, &size));
  check(tosac_model_load_memory(data, size, &artifact));
  tosac_blob_destroy(vgf);
  return artifact;
}

std::vector<char> run(const tosac_model* model, const std::vector<char>& data) {
  tosac_port port = {sizeof port};
  check(tosac_model_output(model, 0, &port));
  std::vector<char> result(port.size_bytes);
  const tosac_input input = {data.data(), data.size()};
  const tosac_output output = {result.data(), result.size()};
  tosac_runner* runner = nullptr;
  check(tosac_runner_create(model, nullptr, &runner));
  check(tosac_runner_run(runner, &input, 1, &output, 1));
  tosac_runner_destroy(runner);
  return result;
}

void validate(const tosac_model* model, const tosac_model* artifact) {
  const tosac_validation_options options = {sizeof options, artifact};
  tosac_validation* validation = nullptr;
  tosac_validation_info info = {sizeof info};
  check(tosac_model_validate(model, &options, &validation));
  check(tosac_validation_get_info(validation, &info));
  std::cout << "passed " << info.passed << ", back end " << info.backend << '\n';
  tosac_validation_destroy(validation);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: consumer MODEL INPUT.raw OUTPUT.raw");
  tosac_model* model = nullptr;
  check(tosac_model_load_file(argv[1], &model));
  tosac_model* artifact = converted(model);
  std::ifstream input(argv[2], std::ios::binary);
  const std::vector<char> result = run(artifact, {std::istreambuf_iterator<char>(input), {}});
  std::ofstream(argv[3], std::ios::binary)
      .write(result.data(), static_cast<std::streamsize>(result.size()));
  validate(model, artifact);
  tosac_model_destroy(artifact);
  tosac_model_destroy(model);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
