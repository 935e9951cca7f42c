#pragma once

#include <tosac/tosac.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

// All of the sample's use of tosac is in network.cpp.
namespace upscaler {

struct Destroy {
  void operator()(tosac_model* model) const { tosac_model_destroy(model); }
  void operator()(tosac_blob* blob) const { tosac_blob_destroy(blob); }
  void operator()(tosac_runner* runner) const { tosac_runner_destroy(runner); }
};

template <typename Handle>
using Owned = std::unique_ptr<Handle, Destroy>;

// A sample from 0 to 1 is (code - zero_point) * scale.
struct Quantisation {
  double scale = 1;
  double zero_point = 0;
};

// A model from int8 [1, H, W, 3] to int8 [1, 2H, 2W, 3].
struct Network {
  Owned<tosac_model> model;
  Quantisation input;
  Quantisation output;
  std::vector<std::string> paths;  // The files that it came from.
};

// `name` is "ptq", "qat" or a path. The scales default to the model's own, which for a file are in
// the .json beside it.
Network load_network(const std::string& name, std::string scales_path);

// The network, ready to run at one size.
class Runner {
 public:
  // The reference runs the model as it was loaded. Other back ends run the VGF made from it.
  Runner(const Network& network, int width, int height, tosac_backend backend,
         const std::string& device);

  std::vector<int8_t> run(const std::vector<int8_t>& input);
  [[nodiscard]] tosac_runner_info info() const;

 private:
  Owned<tosac_runner> runner_;
};

}  // namespace upscaler
