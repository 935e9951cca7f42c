#include "analysis/model.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>

#include "base/encoding.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "converter/formats.h"
#include "converter/mlir/reader.h"
#include "ethosu/containers.h"
#include "runtime/package/package.h"
#include "shader/partition.h"
#include "tosa/flatbuffer/json.h"
#include "tosa/flatbuffer/reader.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

using namespace std::string_view_literals;

// A kind of file that users bring in place of a model.
struct Signature {
  size_t offset;
  std::string_view magic;
  Code code;
  std::string_view what;
  std::string_view remedy;
};

constexpr std::string_view kFromLiteRt =
    "with tosa-converter-for-tflite from PyPI, run: "
    "tosa-converter-for-tflite model.tflite --text -o model.mlir";
constexpr std::string_view kFromBytecode =
    "give tosa-converter-for-tflite its --text flag, or with tosa-tools from PyPI, run: "
    "tosa-opt model.mlirbc -o model.mlir";
constexpr std::string_view kFromOnnx =
    "with torch-mlir[onnx] from PyPI, run: torch-mlir-import-onnx model.onnx | torch-mlir-opt "
    "--torch-onnx-to-torch-backend-pipeline --torch-backend-to-tosa-backend-pipeline -o model.mlir";
constexpr std::string_view kFromExportedProgram =
    "with torch and torch-mlir from PyPI, run: python -c \"import torch, torch_mlir.fx as fx; "
    "print(fx.export_and_import(torch.export.load('model.pt2'), output_type='tosa'))\" > "
    "model.mlir";
constexpr std::string_view kFromPyTorch = "export the model to TOSA with ExecuTorch's Arm back end";

constexpr Signature kSignatures[] = {
    {0, "version https://git-lfs", Code::Malformed, "a Git LFS pointer",
     "run `git lfs pull` to fetch the file that it stands for"},
    {0, "ML\xefR", Code::Unsupported, "MLIR bytecode", kFromBytecode},
    {4, "TFL3", Code::Malformed, "a LiteRT (TensorFlow Lite) model", kFromLiteRt},
    {4, "ET1", Code::Unsupported, "an ExecuTorch program (.pte)",
     "`tosac inspect FILE --extract DIR` writes the payloads of its delegates"},
    {0, "\x93NUMPY", Code::Malformed, "a NumPy array"},
    {0, "\x03\x02\x23\x07", Code::Malformed, "a bare SPIR-V module",
     "give the VGF, which holds the weights too"},
    {0, "PK\x03\x04", Code::Malformed, "a zip archive, such as .pt or .npz", kFromPyTorch},
    {8, "{\"", Code::Malformed, "a safetensors file", kFromPyTorch},
    {0, "GGUF", Code::Malformed, "a GGUF model"},
    {0, "\x89HDF", Code::Malformed, "an HDF5 file"},
    {0, "\x1f\x8b", Code::Malformed, "compressed with gzip"},
    {0, "\xff\xfe", Code::Malformed, "UTF-16 text", "save it as UTF-8"},
    {0, "\xfe\xff", Code::Malformed, "UTF-16 text", "save it as UTF-8"},
    {0, "\x89PNG", Code::Malformed, "a PNG picture"},
    {0, "\xff\xd8\xff", Code::Malformed, "a JPEG picture"},
    {0, "\177ELF", Code::Malformed, "a program"},
};

std::optional<Signature> recognise_text(std::string_view text) {
  text = text.substr(0, 1 << 16);
  if (text.contains('\0')) return std::nullopt;
  text = without_byte_order_mark(text);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.starts_with('{')) return Signature{.code = Code::Malformed, .what = "JSON"};
  if (text.starts_with('<')) {
    return Signature{.code = Code::Malformed,
                     .what = "HTML or XML",
                     .remedy = "a download may have saved the page instead of the file"};
  }
  return std::nullopt;
}

// A zip archive ends with the names of its files, and torch.export.save() adds this one last.
bool is_exported_program(std::string_view file) {
  return file.starts_with("PK\x03\x04") &&
         file.substr(file.size() - std::min<size_t>(file.size(), 1 << 16))
             .contains("/archive_format");
}

std::optional<Signature> recognise(std::string_view text) {
  if (is_exported_program(text)) {
    return Signature{.code = Code::Malformed,
                     .what = "a zip archive from torch.export (.pt2)",
                     .remedy = kFromExportedProgram};
  }
  for (const Signature& signature : kSignatures) {
    if (text.substr(std::min(signature.offset, text.size())).starts_with(signature.magic)) {
      return signature;
    }
  }
  // ONNX has no magic number. It starts with a small ir_version, then a producer name or the graph.
  if (text.size() > 2 && text[0] == 8 && text[1] > 2 && text[1] < 20 &&
      "\x12\x3a"sv.contains(text[2])) {
    return Signature{
        .code = Code::Malformed, .what = "probably an ONNX model", .remedy = kFromOnnx};
  }
  return recognise_text(text);
}

Failure not_a_model(Bytes file) {
  if (file.empty()) return malformed("the file is empty");
  if (ethosu::container_of(file)) {
    Failure failure = unsupported("this is compiled for an Ethos-U, and holds no TOSA graph");
    failure.error().notes.emplace_back(
        "`tosac run`, `inspect` and `check` take it, and `tosac validate` does after its model");
    return failure;
  }
  const auto signature = recognise(text_of(file));
  if (!signature) {
    Failure failure = malformed(
        "this is neither a TOSA flatbuffer nor a VGF: it has neither one's identifier, and it is "
        "not TOSA as JSON or MLIR text in UTF-8");
    failure.error().notes.emplace_back(
        "the tosac command also takes an ExecuTorch .pte, and an Ethos-U .npz or .bin to run, "
        "validate, inspect, diff or check, but it is none of those");
    return failure;
  }
  Failure failure =
      fail(signature->code,
           "this is {}, but tosac reads VGF, and TOSA as a flatbuffer, JSON or MLIR text",
           signature->what);
  if (!signature->remedy.empty()) failure.error().notes.emplace_back(signature->remedy);
  return failure;
}

// Only the reference sees the data, but these REQUIREs fail for any.
void warn_of_undefined_constants(Model& model) {
  constexpr size_t kMaxWarnings = 5;
  std::set<std::tuple<ValueId, Op, Arg>> sound;  // Many operators may share a large constant.
  for (const Node& raw : model.graph.nodes) {
    const NodeView node(model.graph, raw);
    const auto require = [&](Arg arg, std::string_view rule, const auto& holds) {
      if (!node.is_constant(arg) || model.warnings.size() >= kMaxWarnings) return;
      if (sound.contains({node.operand(arg), raw.op, arg})) return;
      const Tensor tensor = node.constant(arg);
      const auto values = std::views::iota(int64_t{0}, tensor.type.element_count()) |
                          std::views::transform([&](int64_t i) { return tensor.integer(i); });
      const auto bad = std::ranges::find_if_not(values, holds);
      if (bad == values.end()) {
        sound.emplace(node.operand(arg), raw.op, arg);
        return;
      }
      model.warnings.push_back(fmt::format("{}: the result is undefined: {} holds {}, but must {}",
                                           node.describe(), arg, *bad, rule));
    };
    if (raw.op == Op::Rescale) {
      require(Arg::Multiplier, "not be negative", [](int64_t value) { return value >= 0; });
      require(Arg::Shift, "be from 2 to 62",
              [](int64_t value) { return value >= 2 && value <= 62; });
    } else if (raw.op == Op::Intdiv) {
      require(Arg::Input2, "not be 0", [](int64_t value) { return value != 0; });
    } else if (raw.op == Op::ArithmeticRightShift || raw.op == Op::LogicalLeftShift ||
               raw.op == Op::LogicalRightShift) {
      const int bits = info(node.input_type().dtype).bits;
      require(Arg::Input2, fmt::format("be from 0 to {}", bits - 1),
              [&](int64_t value) { return value >= 0 && value < bits; });
    }
  }
}

}  // namespace

Result<Model> load_model(const SharedBytes& bytes) {
  TRY(check_limit(Limit::FileBytes, std::ssize(bytes.view()), "the model has {} bytes"));
  const std::optional<Format> format = format_of_contents(bytes.view());
  if (!format) return not_a_model(bytes.view());
  const std::string_view text = text_of(bytes.view());
  Model model;
  switch (*format) {
    case Format::Tosa: model.graph = TRY(read_tosa(bytes, model.warnings)); break;
    case Format::Json: model.graph = TRY(read_tosa_json(text, model.warnings)); break;
    case Format::Mlir: model.graph = TRY(read_mlir(text, model.warnings)); break;
    case Format::Vgf:
      model.graph = TRY(read_package(bytes)).graph;
      model.vgf = bytes;
      break;
  }
  warn_of_undefined_constants(model);
  // A file may leave dimensions unknown that follow from its inputs.
  const std::vector<Shape> shapes = input_shapes(model.graph);
  if (std::ranges::all_of(shapes, [](const Shape& shape) { return is_static(shape); })) {
    TRY(set_input_shapes(model, shapes));
  }
  return model;
}

Result<Model> load_model(const std::string& path) {
  return within(path, load_model(TRY(read_file(path))));
}

std::vector<Shape> input_shapes(const Graph& graph) {
  std::vector<Shape> shapes;
  shapes.reserve(graph.inputs.size());
  for (const Port& port : graph.inputs) shapes.push_back(graph.type(port.value).shape);
  return shapes;
}

Result<> set_input_shapes(Model& model, std::span<const Shape> shapes) {
  if (shapes.size() != model.graph.inputs.size()) {
    return fail(Code::Usage, "the model has {} inputs, but {} shapes were given",
                model.graph.inputs.size(), shapes.size());
  }
  if (is_static(model.graph) && std::ranges::equal(shapes, input_shapes(model.graph))) return {};
  Graph graph = model.graph;
  TRY(specialise(graph, shapes));
  model.graph = std::move(graph);
  model.vgf.reset();
  return {};
}

Result<> require_static(const Graph& graph) {
  for (const Port& port : graph.inputs) {
    if (!is_static(graph.type(port.value).shape)) {
      return fail(Code::Usage, "input {} is {}; its unknown dimensions need a size",
                  quote(port.name), graph.type(port.value));
    }
  }
  for (const NodeView& node : shader::all_shaders(graph)) {
    for (const ValueId result : node.node().results) {
      const TensorType& type = node.graph().type(result);
      if (is_static(type.shape)) continue;
      return unsupported("{}: it gives {}, and nothing says what size a shader's result has",
                         node.describe(), type);
    }
  }
  if (!is_static(graph)) return unsupported("a shape inside the model depends on its data");
  return {};
}

}  // namespace tosac
