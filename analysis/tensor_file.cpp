#include "analysis/tensor_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "analysis/artifact.h"
#include "analysis/ethosu.h"
#include "analysis/npy.h"
#include "analysis/npz.h"
#include "base/npy_header.h"
#include "base/text.h"

namespace tosac {
namespace {

struct Remedy {
  std::vector<size_t> axes;  // The file's, in the model's order.
  bool adds_batch = false;
  std::string_view text;
};

// What to do when `given` would fit in another layout.
std::optional<std::string> layout_remedy(const Shape& given,
                                         const std::function<bool(const Shape&)>& fits_model) {
  const Remedy remedies[] = {
      {{0, 2, 3, 1}, false, "the file looks like NCHW and the model like NHWC"},
      {{0, 3, 1, 2}, false, "the file looks like NHWC and the model like NCHW"},
      {{1, 2, 0}, true, "the file looks like CHW and the model like NHWC"},
      {{2, 0, 1}, true, "the file looks like HWC and the model like NCHW"}};
  Shape batched = given;
  batched.insert(batched.begin(), 1);
  if (fits_model(batched)) return "the batch dimension is missing: use x[None]";
  for (const auto& [axes, adds_batch, text] : remedies) {
    if (axes.size() != given.size()) continue;
    Shape shape(adds_batch ? 1 : 0, 1);
    for (const size_t axis : axes) shape.push_back(given[axis]);
    if (!fits_model(shape)) continue;
    return fmt::format("{}: use x.transpose({}){}", text, fmt::join(axes, ", "),
                       adds_batch ? "[None]" : "");
  }
  return std::nullopt;
}

std::optional<std::string> shape_remedy(const Shape& given, const Shape& wanted) {
  // A missing batch fits whatever the model's batch is.
  const auto fits_model = [&](Shape shape) {
    if (shape.size() > given.size()) shape[0] = kUnknown;
    return compatible(shape, wanted);
  };
  if (auto remedy = layout_remedy(given, fits_model)) return remedy;
  if (given.size() != wanted.size() || element_count(given) == 0) return std::nullopt;
  return fmt::format("a fully convolutional model runs at this size with --input-shape {}",
                     fmt::join(given, "x"));
}

Result<NpyArray> read_array(const SharedBytes& file) {
  if (file.size() == 0 || is_npy(file.view())) return read_npy(file);
  Failure failure = malformed("this is not a .npy file, an .npz or a raw .bin");
  failure.error().notes.emplace_back(
      "save the array with numpy.save, or if the file holds only its elements, name it *.bin");
  return failure;
}

Result<> check_raw_size(const SharedBytes& file, const TensorType& type) {
  if (!is_static(type.shape)) {
    Failure failure = fail(Code::Usage, "a raw file has no shape, and the model takes {}", type);
    failure.error().notes.emplace_back("give --input-shape, as in 1x540x960x3, or a .npy file");
    return failure;
  }
  const auto size = static_cast<int64_t>(file.size());
  if (size == type.size_bytes()) return {};
  Failure failure = malformed("the raw file has {} bytes, but the model takes {}, which has {}",
                              size, type, type.size_bytes());
  const int64_t count = type.element_count();
  const int64_t item_bytes = count > 0 && size % count == 0 ? size / count : 0;
  if (item_bytes == 2 || item_bytes == 4 || item_bytes == 8) {
    failure.error().notes.push_back(
        fmt::format("it may hold float{0} or int{0}: {1}", 8 * item_bytes,
                    dtype_remedy(is_float(type.dtype) ? 'i' : 'f', type.dtype)));
  }
  return failure;
}

}  // namespace

bool is_raw_tensor(std::string_view path, Bytes file) {
  const std::string name = lower_case(path);
  if (!name.ends_with(".bin") && !name.ends_with(".raw")) return false;
  return !is_npy(file) && !(is_npz(file) && list_npz(file));
}

Result<Tensor> read_tensor(const TensorFile& file, const TensorType& type, bool is_unsigned) {
  if (file.is_raw) {
    TRY(check_raw_size(file.bytes, type));
    return to_tensor(as_array({type, file.bytes}), type.dtype, is_unsigned);
  }
  NpyArray array = TRY(read_array(file.bytes));
  if (both_scalar(array.shape, type.shape)) array.shape = type.shape;
  Result<Tensor> tensor = to_tensor(array, type.dtype, is_unsigned);
  if (compatible(array.shape, type.shape)) return tensor;

  Failure failure = malformed("the file holds {}, but the model takes {}", array, type);
  std::vector<std::string>& notes = failure.error().notes;
  if (auto remedy = shape_remedy(array.shape, type.shape)) notes.push_back(std::move(*remedy));
  if (!tensor) notes.append_range(tensor.error().notes);
  return failure;
}

Result<SharedBytes> read_npu_tensor(const TensorFile& file, const ethosu::IoTensor& port) {
  const TensorType type = type_of(port);
  if (file.is_raw) return check_raw_size(file.bytes, type).transform([&] { return file.bytes; });
  const NpyArray array = TRY(read_array(file.bytes));
  const auto fits_port = [&](const Shape& shape) { return fits(shape, port.element_bytes, port); };
  const bool has_type =
      std::string_view("biu").contains(array.kind) && array.item_bytes == port.element_bytes;
  if (has_type && fits_port(array.shape)) return array.data;

  Failure failure = malformed("the file holds {}, but the model takes {}-byte integers of shape {}",
                              array, port.element_bytes, to_string(type.shape));
  std::vector<std::string>& notes = failure.error().notes;
  if (!fits_port(array.shape)) {
    if (auto remedy = layout_remedy(array.shape, fits_port)) notes.push_back(std::move(*remedy));
  }
  if (!has_type) notes.push_back(dtype_remedy(array.kind, type.dtype));
  return failure;
}

}  // namespace tosac
