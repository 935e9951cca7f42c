#include "shader/description.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>
#include <spanstream>

#include "base/text.h"
#include "shader/base64.h"
#include "shader/formats.h"

namespace tosac::shader {
namespace {

using Json = nlohmann::json;

// Far past any device, which has from 128 bytes to a few thousand.
constexpr uint32_t kMaxPushConstantBytes = 1 << 16;

struct Name {
  std::string_view name;
  uint32_t value;
};

struct Enumeration {
  std::string_view prefix;
  std::span<const Name> names;

  [[nodiscard]] bool has(uint32_t value) const {
    return std::ranges::contains(names, value, &Name::value);
  }

  // One with no name is left for the reader to refuse.
  [[nodiscard]] std::string spell(uint32_t value) const {
    const auto found = std::ranges::find(names, value, &Name::value);
    return found == names.end() ? std::to_string(value) : fmt::format("{}{}", prefix, found->name);
  }
};

constexpr Name kDescriptorNames[] = {{"COMBINED_IMAGE_SAMPLER", 1}, {"SAMPLED_IMAGE", 2},
                                     {"STORAGE_IMAGE", 3},          {"UNIFORM_BUFFER", 6},
                                     {"STORAGE_BUFFER", 7},         {"TENSOR_ARM", 1000460000}};
constexpr Name kFilterNames[] = {{"NEAREST", 0}, {"LINEAR", 1}};
constexpr Name kAddressNames[] = {
    {"REPEAT", 0}, {"MIRRORED_REPEAT", 1}, {"CLAMP_TO_EDGE", 2}, {"CLAMP_TO_BORDER", 3}};
constexpr Name kBorderNames[] = {{"FLOAT_TRANSPARENT_BLACK", 0}, {"INT_TRANSPARENT_BLACK", 1},
                                 {"FLOAT_OPAQUE_BLACK", 2},      {"INT_OPAQUE_BLACK", 3},
                                 {"FLOAT_OPAQUE_WHITE", 4},      {"INT_OPAQUE_WHITE", 5}};
constexpr Name kLanguageNames[] = {{"", 0}, {"SPIR-V", 1}, {"GLSL", 2}, {"HLSL", 3}};
constexpr Enumeration kDescriptors = {"VK_DESCRIPTOR_TYPE_", kDescriptorNames};
constexpr Enumeration kFilters = {"VK_FILTER_", kFilterNames};
constexpr Enumeration kAddressModes = {"VK_SAMPLER_ADDRESS_MODE_", kAddressNames};
constexpr Enumeration kBorders = {"VK_BORDER_COLOR_", kBorderNames};
constexpr Enumeration kLanguages = {"", kLanguageNames};
constexpr std::string_view kFormatPrefix = "VK_FORMAT_";

struct SamplerField {
  const char* key;
  uint32_t Sampler::* member;
  Enumeration values;
};

constexpr SamplerField kSamplerFields[] = {
    {"min_filter", &Sampler::min_filter, kFilters},
    {"mag_filter", &Sampler::mag_filter, kFilters},
    {"address_mode_u", &Sampler::address_mode_u, kAddressModes},
    {"address_mode_v", &Sampler::address_mode_v, kAddressModes},
    {"border_color", &Sampler::border_color, kBorders}};

// The library's own destructor allocates, and so ends the process if memory has run out.
struct Document {
  Json root = Json::object();

  Document() = default;
  Document(const Document&) = delete;
  // Removes leaves only. On the way down, a value's place holds its parent's ancestors.
  ~Document() {  // NOLINT(bugprone-exception-escape): only a misused iterator throws.
    const auto has_parts = [](const Json& value) {
      return value.is_structured() && !value.empty();
    };
    for (Json parent; has_parts(root) || !parent.is_null();) {
      if (!has_parts(root)) {
        root = std::move(parent);
        parent = std::move(root.back());
      } else if (has_parts(root.back())) {
        parent.swap(root.back());
        parent.swap(root);
        continue;
      }
      root.erase(std::prev(root.end()));
    }
  }

  // Whether `text` is one JSON value. Only a stream is parsed into a value that the caller owns.
  bool parse(std::string_view text) {
    std::ispanstream stream(text);
    try {
      stream >> root;
    } catch (const Json::exception&) {
      return false;
    }
    char next = '\0';
    return !(stream >> next) || next == '\0';
  }
};

// The members of a JSON object. Null counts as absent.
class Fields {
 public:
  explicit Fields(const Json& object) : object_(object) {}

  [[nodiscard]] const Json* find(const std::string& key) const {
    const auto found = object_.find(key);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  [[nodiscard]] Result<const Json*> get(const std::string& key) const {
    if (const Json* value = find(key)) return value;
    return malformed("{} is missing", key);
  }

  [[nodiscard]] Result<std::string> text(const std::string& key) const {
    const Json* value = TRY(get(key));
    if (!value->is_string()) return malformed("{} must be a string", key);
    return value->get<std::string>();
  }

  [[nodiscard]] Result<std::string> base64(const std::string& key) const {
    std::optional<std::string> bytes = from_base64(TRY(text(key)));
    if (!bytes) return malformed("{} is not base64", key);
    return *std::move(bytes);
  }

  [[nodiscard]] Result<uint32_t> number(const std::string& key) const {
    return number_from(*TRY(get(key)), 0, key);
  }

  [[nodiscard]] Result<uint32_t> choice(const std::string& key, const Enumeration& values) const {
    const std::string name = TRY(text(key));
    std::vector<std::string> known;
    for (const Name& row : values.names) {
      known.push_back(values.spell(row.value));
      if (known.back() == name) return row.value;
    }
    std::erase(known, "");
    return unsupported("{} is {}, but must be one of: {}", key, quote(name),
                       fmt::join(known, ", "));
  }

  static Result<uint32_t> number_from(const Json& value, uint32_t least, std::string_view what) {
    if (value.is_number_unsigned() && value >= least && value <= INT32_MAX) {
      return value.get<uint32_t>();
    }
    return malformed("{} must be a whole number from {} to {}", what, least, INT32_MAX);
  }

 private:
  const Json& object_;
};

Result<std::array<uint32_t, 3>> read_workgroups(const Fields& fields) {
  const Json& list = *TRY(fields.get("workgroup_sizes"));
  std::array<uint32_t, 3> counts = {};
  if (!list.is_array() || list.size() != counts.size()) {
    return malformed("workgroup_sizes must be a list of three numbers");
  }
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] = TRY(Fields::number_from(list[i], 1, "each of workgroup_sizes"));
  }
  return counts;
}

Result<> read_code(const Fields& fields, Description& description) {
  if (fields.find("shader_language") != nullptr) {
    description.language = Language(TRY(fields.choice("shader_language", kLanguages)));
  }
  if (description.language == Language::Spirv) {
    description.code = TRY(fields.base64("shader_code"));
  } else if (description.language != Language::None || fields.find("shader_code") != nullptr) {
    description.code = TRY(fields.text("shader_code"));
  }
  if (description.code.empty()) description.language = Language::None;
  if (description.code.empty() || description.language != Language::None) return {};
  return malformed("shader_code is given without shader_language");
}

// "scale: 4, bias: 4"
Result<uint32_t> read_push_constant_bytes(std::string layout) {
  const std::string given = layout;
  std::erase_if(layout, [](char c) { return c == ' ' || c == '\t'; });
  uint64_t total = 0;
  for (const auto field : std::views::split(layout, ',')) {
    const std::string_view text(field);
    const char* const end = std::to_address(text.end());
    const size_t colon = text.find(':');
    uint32_t size = 0;
    const auto parsed = std::from_chars(std::to_address(text.begin()) + (colon + 1), end, size);
    total += size;
    if (colon == std::string_view::npos || parsed.ec != std::errc() || parsed.ptr != end) {
      return malformed("push_constants is {}, but must be like 'scale: 4, bias: 4'", quote(given));
    }
  }
  if (total > kMaxPushConstantBytes) return unsupported("push_constants has {} bytes", total);
  return (total + 3) / 4 * 4;
}

Result<Sampler> read_sampler(const Json& object) {
  if (!object.is_object()) return malformed("must be an object");
  Sampler sampler;
  for (const SamplerField& field : kSamplerFields) {
    sampler.*field.member = TRY(Fields(object).choice(field.key, field.values));
  }
  return sampler;
}

// A buffer is only bytes, but runtimes work out its size from its format. So that is the tensor's.
Result<uint32_t> read_format(const std::string& name, Descriptor descriptor,
                             const TensorType& type) {
  const auto format = std::ranges::find_if(formats(), [&](const Format& row) {
    return name == fmt::format("{}{}", kFormatPrefix, row.name);
  });
  if (format == formats().end()) return unsupported("{} is not a supported format", quote(name));
  const Format& plain = element_format(type.dtype);
  const bool same_elements = format->dtype == plain.dtype;
  if (is_buffer(descriptor)) {
    return same_elements && format->components == 1 ? format->value : plain.value;
  }
  if (!same_elements)
    return malformed("{} is for {}, but the tensor is {}", name, format->dtype, type);
  if (descriptor == Descriptor::Tensor) {
    if (format->components == 1) return format->value;
    return malformed("{} has {} components, but a tensor's format has one", name,
                     format->components);
  }
  const Shape wanted = {1, kUnknown, kUnknown, format->components};
  if (compatible(type.shape, wanted) ||
      compatible(type.shape, Shape(wanted.begin() + 1, wanted.end()))) {
    return format->value;
  }
  return malformed("an image of {0} needs a tensor [H,W,{1}] or [1,H,W,{1}], but this one is {2}",
                   name, format->components, type);
}

Result<Binding> read_binding(const Fields& fields, const std::string& stem, const TensorType& type,
                             bool is_output) {
  Binding binding;
  binding.location.set = TRY(fields.number(stem + "descriptorset"));
  binding.location.binding = TRY(fields.number(stem + "binding"));
  binding.descriptor = Descriptor(TRY(fields.choice(stem + "vkdescriptortype", kDescriptors)));
  if (is_output && is_image(binding.descriptor) && binding.descriptor != Descriptor::StorageImage) {
    return malformed("{}vkdescriptortype is {}, which a shader cannot write", stem,
                     binding.descriptor);
  }
  const std::string format = TRY(fields.text(stem + "vkformat"));
  binding.format = TRY(within(stem + "vkformat", read_format(format, binding.descriptor, type)));
  if (const Json* sampler = fields.find(stem + "sampler")) {
    binding.sampler = TRY(within(stem + "sampler", read_sampler(*sampler)));
  }
  return binding;
}

Result<std::vector<Binding>> read_bindings(const Fields& fields, const Graph& graph,
                                           std::span<const ValueId> values, bool is_output) {
  const std::string_view side = is_output ? "output" : "input";
  std::vector<Binding> bindings;
  for (const ValueId value : values) {
    const std::string stem = fmt::format("{}_{}_", side, bindings.size());
    const Binding binding = TRY(read_binding(fields, stem, graph.type(value), is_output));
    const auto twin = std::ranges::find(bindings, binding.location, &Binding::location);
    if (twin != bindings.end()) {
      return malformed("{}s {} and {} both have {}", side, twin - bindings.begin(), bindings.size(),
                       binding.location);
    }
    bindings.push_back(binding);
  }
  return bindings;
}

Result<> check_in_place(const NodeView& node, const Description& description) {
  for (size_t i = 0; i < description.inputs.size(); ++i) {
    const Binding& input = description.inputs[i];
    const auto output = std::ranges::find(description.outputs, input.location, &Binding::location);
    if (output == description.outputs.end()) continue;
    const size_t position = output - description.outputs.begin();
    if (*output != input || node.input_type(i) != node.result_type(position)) {
      return malformed("input {} and output {} both have {}, but differ", i, position,
                       input.location);
    }
  }
  return {};
}

Result<Description> read_description(const NodeView& node) {
  std::string_view text = node.text(Arg::ImplementationAttrs);
  text = text.substr(0, text.find_last_not_of('\0') + 1);  // Some writers pad it.
  Document document;
  if (!document.parse(text) || !document.root.is_object()) {
    return malformed("it is not a JSON object");
  }
  const Fields fields(document.root);
  Description description;
  description.entry_point = TRY(fields.text("entry_point"));
  if (description.entry_point.contains('\0')) return malformed("entry_point holds a zero byte");
  description.workgroups = TRY(read_workgroups(fields));
  TRY(read_code(fields, description));
  description.inputs = TRY(read_bindings(fields, node.graph(), node.inputs(), false));
  description.outputs = TRY(read_bindings(fields, node.graph(), node.node().results, true));
  TRY(check_in_place(node, description));
  if (fields.find("push_constants") != nullptr) {
    description.push_constant_bytes =
        TRY(read_push_constant_bytes(TRY(fields.text("push_constants"))));
  }
  if (fields.find("push_constant_data") != nullptr) {
    description.push_constant_data = TRY(fields.base64("push_constant_data"));
  }
  return description;
}

void write_bindings(Json& object, std::string_view side, std::span<const Binding> bindings) {
  for (size_t i = 0; const Binding& binding : bindings) {
    const std::string stem = fmt::format("{}_{}_", side, i++);
    object[stem + "descriptorset"] = binding.location.set;
    object[stem + "binding"] = binding.location.binding;
    object[stem + "type"] = is_image(binding.descriptor) ? "Image" : "Tensor";
    object[stem + "vkdescriptortype"] = kDescriptors.spell(std::to_underlying(binding.descriptor));
    const Format* format = find_format(binding.format);
    CHECK(format != nullptr);
    object[stem + "vkformat"] = fmt::format("{}{}", kFormatPrefix, format->name);
    if (!binding.sampler) continue;
    object[stem + "sampler"] = Json::object();
    for (const SamplerField& field : kSamplerFields) {
      object[stem + "sampler"][field.key] = field.values.spell((*binding.sampler).*field.member);
    }
  }
}

}  // namespace

std::string format_as(Descriptor descriptor) {
  return Enumeration{"", kDescriptorNames}.spell(std::to_underlying(descriptor));
}

std::string format_as(const Location& location) {
  return fmt::format("binding {} of set {}", location.binding, location.set);
}

Result<> check_enumerations(const Binding& binding) {
  if (!kDescriptors.has(std::to_underlying(binding.descriptor))) {
    return unsupported("VkDescriptorType {} is not supported", binding.descriptor);
  }
  if (find_format(binding.format) == nullptr) {
    return unsupported("VkFormat {} is not supported", binding.format);
  }
  for (const SamplerField& field : kSamplerFields) {
    const uint32_t value = binding.sampler.value_or(Sampler()).*field.member;
    if (field.values.has(value)) continue;
    return unsupported("its sampler's {} is {}, which is not supported", field.key, value);
  }
  return {};
}

Result<Description> describe(const NodeView& node) {
  return within("implementation_attrs", read_description(node));
}

std::string to_attributes(const Description& description) {
  Document document;
  Json& object = document.root;
  object["entry_point"] = description.entry_point;
  Json& workgroups = object["workgroup_sizes"] = Json::array();
  for (const uint32_t count : description.workgroups) workgroups.push_back(count);
  if (description.language != Language::None) {
    object["shader_language"] = kLanguages.spell(std::to_underlying(description.language));
    object["shader_code"] =
        description.language == Language::Spirv ? to_base64(description.code) : description.code;
  }
  write_bindings(object, "input", description.inputs);
  write_bindings(object, "output", description.outputs);
  if (description.push_constant_bytes > 0) {
    object["push_constants"] = fmt::format("data: {}", description.push_constant_bytes);
  }
  if (description.push_constant_data) {
    object["push_constant_data"] = to_base64(*description.push_constant_data);
  }
  // Comments in a shader's source may be in any encoding.
  return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tosac::shader
