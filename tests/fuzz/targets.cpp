#include "tests/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/npy.h"
#include "analysis/npz.h"
#include "analysis/profile_file.h"
#include "analysis/tensor_file.h"
#include "base/limits.h"
#include "ethosu/compiler/mlw_encoder.h"
#include "ethosu/simulator/mlw_decoder.h"
#include "shader/module.h"
#include "tests/fuzz/properties.h"
#include "tests/fuzz/uses.h"
#include "vgf/container.h"

namespace tosac::fuzz {
namespace {

// By content, as the commands do. The targets that share this differ in their seeds and mutators.
Result<> open_and_use(const SharedBytes& input, Choice choice) {
  const inspect::Document document = TRY(inspect::open_document(input));
  if (std::holds_alternative<Model>(document.contents)) return use_model(document, choice);
  if (std::holds_alternative<pte::Program>(document.contents)) return use_program(document, choice);
  return use_executable(document, choice);
}

// A graph's module means nothing without the resources and constants of a VGF.
Result<> read_spirv(const SharedBytes& input, Choice choice) {
  if (choice.takes(0, 16)) {
    for (const vgf::Module& module : TRY(vgf::read(input)).modules) {
      std::ignore = shader::disassemble(module.spirv);
    }
  }
  return open_and_use(input, choice);
}

Result<> read_mlw(const SharedBytes& input, Choice choice) {
  constexpr size_t kMaxWeights = 1 << 14;
  const std::vector<int16_t> weights = TRY(ethosu::decode_mlw(input.view(), kMaxWeights));
  if (!choice.takes(0, 8)) return {};
  const std::vector<uint8_t> encoded = ethosu::encode_mlw(weights);
  if (must("weights decode", ethosu::decode_mlw(encoded, kMaxWeights)) != weights) {
    broken("weights survive encoding");
  }
  return {};
}

Result<> read_array(const SharedBytes& input, Choice /*choice*/) {
  const NpyArray array = TRY(read_npy(input));
  for (size_t i = 0; i < std::size(kDTypes); ++i) {
    const auto dtype = static_cast<DType>(i);
    std::ignore = read_tensor({input}, {dtype, {2, kUnknown, 1}}, false);
    std::ignore = read_tensor({array.data, true}, {dtype, {kUnknown, 3}}, false);
    const Result<Tensor> tensor = to_tensor(array, dtype, i % 2 == 0);
    if (!tensor) continue;
    const NpyArray again = must("arrays are read back", read_npy(SharedBytes(write_npy(*tensor))));
    if (must("types are kept", to_tensor(again, dtype, false)) != *tensor) {
      broken("tensors survive writing");
    }
  }
  std::ignore = read_npu_tensor({input}, {.shape = {1, 1, 1, 2, 3, 1}, .element_bytes = 2});
  return {};
}

// Either an Ethos-U output or a model's inputs.
Result<> read_archive(const SharedBytes& input, Choice choice) {
  if (!inspect::format_name(input.view()).empty()) return open_and_use(input, choice);
  for (const NpzMember& member : TRY(list_npz(input.view()))) {
    const SharedBytes array = TRY(read_member(input, member));
    TRY(read_array(array, choice));
  }
  return {};
}

// For a reader that takes a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view text) : descriptor_(memfd_create("input", MFD_CLOEXEC)) {
    CHECK(write(descriptor_, text.data(), text.size()) == std::ssize(text));
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_;
};

// A .toml file, a form feed, and the .ini file that stands for whichever one it names.
Result<> read_profile(const SharedBytes& input, Choice /*choice*/) {
  const std::string_view text = text_of(input.view());
  const size_t split = std::min(text.find('\f'), text.size());
  const MemoryFile ini(text.substr(std::min(split + 1, text.size())));
  ProfileFile file = TRY(parse_profile("board.toml", text.substr(0, split)));
  const ethosu::Accelerator* npu = ethosu::find_accelerator(file.npu);
  if (npu == nullptr) return malformed("there is no such NPU");
  std::ranges::fill(file.profile.system.configs, ini.path());
  std::ignore = TRY(load_system(*npu, file.profile.system));
  return {};
}

constexpr Target kTargets[] = {
    {"tosa", Form::Binary, open_and_use},    {"json", Form::Text, open_and_use},
    {"mlir", Form::Text, open_and_use},      {"vgf", Form::Binary, open_and_use},
    {"spirv", Form::SpirvInVgf, read_spirv}, {"pte", Form::Binary, open_and_use},
    {"stream", Form::Binary, open_and_use},  {"mlw", Form::Binary, read_mlw},
    {"npy", Form::Text, read_array},         {"npz", Form::Zip, read_archive},
    {"profile", Form::Text, read_profile},
};

}  // namespace

std::span<const Target> targets() { return kTargets; }

void lower_limits() {
  CHECK(
      set_limits("expansion-bytes=4M,operators=4K,memory-bytes=16M,work=16M,loop-trips=64,"
                 "unrolled-operators=256,folded-bytes=1M,npu-operations=4K,npu-weights=1M,"
                 "npu-check-steps=1M"));
}

const Target* find_target(std::string_view name) {
  const Target* found = std::ranges::find(kTargets, name, &Target::name);
  return found == std::end(kTargets) ? nullptr : found;
}

}  // namespace tosac::fuzz
