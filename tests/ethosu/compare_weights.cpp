// compare_weights TARGET FOLDER: the input describes one of Vela's U85 convolutions, whose filter,
// records and streams are files in the folder. Fails unless our encoder gives the same records and
// weights. Prints Vela's bytes, ours, and our estimate.

#include <algorithm>
#include <iostream>

#include "base/file.h"
#include "ethosu/compiler/weights.h"
#include "ethosu/simulator/mlw_decoder.h"

namespace tosac::ethosu::compiler {
namespace {

template <typename T>
Result<std::vector<T>> read_array(const std::string& path) {
  const SharedBytes file = TRY(read_file(path));
  std::vector<T> values(file.size() / sizeof(T));
  std::ranges::copy(file.view(), reinterpret_cast<uint8_t*>(values.data()));
  return values;
}

// Vela leaves a palette in a header that has no use for one.
Result<> compare_fast(Bytes ours, Bytes theirs) {
  const bool is_raw = (theirs[0] & 1) != 0;
  if (std::ranges::equal(ours.first(14), theirs.first(14)) &&
      std::ranges::equal(ours.subspan(is_raw ? 32 : 0), theirs.subspan(is_raw ? 32 : 0))) {
    return {};
  }
  return malformed("the fast streams differ");
}

Result<> compare_mlw(Bytes ours, Bytes theirs, size_t count) {
  const std::vector<int16_t> own = TRY(decode_mlw(ours, count));
  const std::vector<int16_t> other = TRY(decode_mlw(theirs, count));
  if (own.size() == count && own == other) return {};
  return malformed("Vela's {} weights are not our {}", other.size(), own.size());
}

Result<> run(const Accelerator& npu, const std::string& folder) {
  const auto filter = std::make_shared<Filter>();
  Kernel kernel = {.filter = filter};
  WeightSlice slice;
  WeightMode& mode = slice.mode;
  bool is_depthwise = false;
  std::cin >> filter->outputs >> filter->height >> filter->width >> filter->inputs >>
      is_depthwise >> kernel.input.element_bytes >> kernel.y.stride >> kernel.x.stride >>
      kernel.y.dilation >> kernel.x.dilation >> slice.channels.begin >> slice.channels.end >>
      slice.block_depth >> mode.microblock_depth >> mode.is_part_kernel >> mode.is_fast >>
      mode.is_sparse >> mode.has_48_bit_sums;
  kernel.unit = is_depthwise ? Unit::Depthwise : Unit::Convolution;
  kernel.output.extent.depth = filter->outputs;
  filter->weights = TRY(read_array<int16_t>(folder + "/weights"));
  filter->biases = TRY(read_array<int64_t>(folder + "/biases"));
  filter->scales = TRY(read_array<Scale>(folder + "/scales"));
  const FilterSummary summary = summarize_filter(kernel);
  if ((mode.is_fast && !summary.can_be_fast) || (mode.is_sparse && !summary.can_be_sparse)) {
    return malformed("we would not allow Vela's format");
  }

  const Network network = {.kernels = {kernel}};
  const EncodedWeights encoded = WeightEncoder(npu, network).encode({&slice, 1})[0];
  const WeightEstimate estimate =
      estimate_weights(npu, kernel, summary, mode, slice.channels.size());
  const auto part = [&](Range range) {
    return encoded.bytes.view().subspan(range.begin, range.size());
  };
  const SharedBytes records = TRY(read_file(folder + "/records"));
  if (!std::ranges::equal(part(encoded.cores[0].records), records.view())) {
    return malformed("the records differ");
  }
  size_t their_bytes = records.size();
  for (size_t i = 0; i < encoded.cores.size(); ++i) {
    const SharedBytes theirs = TRY(read_file(fmt::format("{}/stream{}", folder, i)));
    const Bytes ours = part(encoded.cores[i].weights);
    TRY(mode.is_fast ? compare_fast(ours, theirs.view())
                     : compare_mlw(ours, theirs.view(), estimate.weights / encoded.cores.size()));
    their_bytes += theirs.size();
  }
  fmt::println("{} {} {}", their_bytes, encoded.bytes.size(), estimate.bytes());
  return {};
}

}  // namespace
}  // namespace tosac::ethosu::compiler

int main(int argc, char** argv) {
  const auto* npu = argc == 3 ? tosac::ethosu::find_accelerator(argv[1]) : nullptr;
  if (npu == nullptr) return 2;
  const tosac::Result<> done = tosac::ethosu::compiler::run(*npu, argv[2]);
  if (!done) fmt::println(stderr, "{}", done.error().text());
  return done ? 0 : 1;
}
