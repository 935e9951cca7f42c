// Random graphs have small tensors. These single layers are wide and deep enough for every
// schedule.

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/kernels/harness.h"

namespace tosac {
namespace {

class LayerWriter {
 public:
  explicit LayerWriter(int seed) : random_(seed) {
    type_ = one_of<std::string>({"int8", "int8", "int8", "int8", "int16", "fp16", "fp32"});
    batch_ = one_of({1, 1, 2, 3});
    depth_ = one_of({1, 3, 4, 6, 8, 12, 17, 32, 40, 67, 136});
    channels_ = one_of({1, 3, 4, 6, 8, 16, 20, 24, 33, 48});
  }

  std::string write() {
    const int kind = pick(0, 9);
    const int siblings = kind < 3 ? one_of({1, 1, 2, 3}) : 1;
    const std::string layer = kind < 5   ? convolution()
                              : kind < 7 ? depthwise()
                              : kind < 8 ? transposed()
                                         : matmul();
    std::vector<std::string> results;
    for (int i = 0; i < siblings; ++i) {
      const std::string weight = weights(kind >= 8);
      body_ +=
          fmt::format("%c{} = ", i) + fmt::format(fmt::runtime(layer), weight, zero_point()) + "\n";
      results.push_back(epilogue(i));
    }
    return fmt::format("graph({}) {{\n{}return {} }}", fmt::join(inputs_, ", "), body_,
                       fmt::join(results, ", "));
  }

 private:
  int pick(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  int zero_point() { return type_ == "int8" ? one_of({0, 0, -128, 127, 5}) : 0; }

  struct Window {
    int size, kernel, stride, dilation, before, after;
  };

  Window window(int most_outputs, bool plain) {
    Window w = {0, one_of({1, 1, 2, 3, 3, 5}), plain ? 1 : one_of({1, 1, 2}),
                plain ? 1 : one_of({1, 1, 1, 2})};
    w.before = pick(0, w.kernel - 1);
    w.after = pick(0, w.kernel - 1 - w.before);
    w.size = (pick(1, most_outputs) - 1) * w.stride + (w.kernel - 1) * w.dilation + 1 - w.before -
             w.after;
    return w;
  }

  std::string place_windows(bool plain) {
    y_ = window(5, plain);
    x_ = window(29, plain);
    inputs_.push_back(fmt::format("%x: {}[{},{},{},{}]", type_, batch_, y_.size, x_.size, depth_));
    return fmt::format("pad=[{},{},{},{}] stride=[{},{}] dilation=[{},{}]", y_.before, y_.after,
                       x_.before, x_.after, y_.stride, x_.stride, y_.dilation, x_.dilation);
  }

  std::string call(std::string_view op, std::string_view input, std::string_view attributes) {
    const bool integer = type_.starts_with("int");
    const std::string sum = !integer ? type_ : type_ == "int8" ? "int32" : "int48";
    return fmt::format("{}({}, {{}}, {}[{}]{{{{random 9 {}}}}}, {}, {{}}) {}", op, input, sum,
                       channels_, integer ? "-9999 9999" : "", zero_point(), attributes);
  }

  std::string convolution() {
    const bool resizes = pick(0, 3) == 0;
    const std::string attributes = place_windows(resizes);
    if (resizes) {
      body_ += fmt::format("%up = resize(%x, {})\n",
                           one_of({"[4,2,4,2], [-1,-1], [1,1]", "[2,2,6,2], [0,-2], [0,2]"}));
    }
    weight_shape_ = {channels_, y_.kernel, x_.kernel, depth_};
    return call("conv2d", resizes ? "%up" : "%x", attributes);
  }

  std::string depthwise() {
    const std::string attributes = place_windows(false);
    weight_shape_ = {y_.kernel, x_.kernel, depth_, one_of({1, 1, 1, 2, 3})};
    channels_ = depth_ * weight_shape_.back();
    return call("depthwise_conv2d", "%x", attributes);
  }

  std::string transposed() {
    place_windows(false);
    weight_shape_ = {channels_, y_.kernel, x_.kernel, depth_};
    const int stride = pick(1, 3);
    return call("transpose_conv2d", "%x",
                fmt::format("out_pad=[0,1,{},0] stride=[2,{}]", -x_.before, stride));
  }

  std::string matmul() {
    inputs_.push_back(fmt::format("%x: {}[{},{},{}]", type_, batch_, pick(1, 70), depth_));
    weight_shape_ = {batch_, depth_, channels_};
    return fmt::format("matmul(%x, {{}}, {}, {{}})", zero_point());
  }

  std::string weights(bool matmul) {
    const std::string type = fmt::format("{}[{}]", type_ == "int16" && !matmul ? "int8" : type_,
                                         fmt::join(weight_shape_, ","));
    if (pick(0, matmul ? 1 : 5) != 0) return fmt::format("{}{{random {}}}", type, pick(1, 99));
    inputs_.push_back(fmt::format("%w{}: {}", inputs_.size(), type));
    return fmt::format("%w{}", inputs_.size() - 1);
  }

  std::string epilogue(int i) {
    if (type_ != "int8" || pick(0, 4) == 0) return fmt::format("%c{}", i);
    const int least_shift = one_of({31, 33, 38, 38});
    const int most_shift = one_of({42, 42, 62});
    body_ += fmt::format(
        "%r{0}: int8 = rescale(%c{0}, int32[{1}]{{random 3 1073741824 2147483647}}, "
        "int8[{1}]{{random 4 {2} {3}}}, 0, -7) scale32=true per_channel=true rounding_mode={4}\n",
        i, channels_, least_shift, most_shift, one_of({"single", "double"}));
    return fmt::format("%r{}", i);
  }

  std::mt19937 random_;
  std::string type_;
  int batch_;
  int depth_;
  int channels_;
  Window y_ = {};
  Window x_ = {};
  std::vector<int> weight_shape_;
  std::vector<std::string> inputs_;
  std::string body_;
};

class RandomLayers : public testing::TestWithParam<int> {};

TEST_P(RandomLayers, SameResultOnEachPath) {
  const int seed = GetParam();
  const std::string_view path = kPaths[seed % std::size(kPaths)];
  plan::Options options = forced(path);
  options.candidate = seed / std::size(kPaths) % 7;
  SCOPED_TRACE(path);
  expect_matches_reference(LayerWriter(seed).write(), options);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomLayers, testing::Range(0, 2 * seed_count()));

}  // namespace
}  // namespace tosac
