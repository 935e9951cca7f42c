#include "analysis/check/executorch_vgf.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <spirv/unified1/spirv.hpp11>
#include <tuple>

#include "base/text.h"
#include "shader/formats.h"

namespace tosac::check {
namespace {

// Of VkDescriptorType.
constexpr uint32_t kCombinedImageSampler = 1;
constexpr uint32_t kStorageImage = 3;
constexpr uint32_t kStorageBuffer = 7;
constexpr size_t kSpirvHeaderWords = 5;

bool is_image(const vgf::Resource& resource) {
  return resource.descriptor_type >= kCombinedImageSampler &&
         resource.descriptor_type <= kStorageImage;
}

bool is_tensor(const vgf::Resource& resource) {
  return resource.descriptor_type == vgf::kTensorDescriptor;
}

// Null if the runtime does not know it.
const shader::Format* known_format(const vgf::Resource& resource) {
  const shader::Format* format = shader::find_format(resource.format);
  if (format == nullptr || format->components == 3) return nullptr;
  const std::string_view name = format->name;
  const bool is_plain = name.ends_with("INT") || name.ends_with("SFLOAT");
  return is_plain || name == "R8G8B8A8_SNORM" || format->dtype == DType::Bool ||
                 format->dtype == DType::Bf16
             ? format
             : nullptr;
}

class Checker {
 public:
  explicit Checker(const vgf::Container& file) : file_(file) {}

  std::vector<std::string> run() && {
    check_ports("input", file_.inputs, file_.input_names, vgf::Category::Input);
    check_ports("output", file_.outputs, file_.output_names, vgf::Category::Output);
    for (size_t i = 0; i < file_.inputs.size(); ++i) {
      subject_ = fmt::format("input {}", i);
      require(file_.inputs[i].binding == i, "has another binding than its position");
    }
    for (size_t i = 0; i < file_.resources.size(); ++i) {
      subject_ = fmt::format("resource {}", i);
      check_resource(file_.resources[i]);
    }
    subject_ = "the file";
    require(!file_.segments.empty(), "has no segment");
    for (const vgf::Segment& segment : file_.segments) {
      subject_ = "segment " + quote(segment.name);
      check_segment(segment);
    }
    return std::move(problems_);
  }

 private:
  void require(bool holds, std::string_view otherwise) {
    if (!holds) problems_.push_back(fmt::format("{} {}", subject_, otherwise));
  }

  void check_ports(std::string_view role, std::span<const vgf::Slot> slots,
                   std::span<const std::string> names, vgf::Category category) {
    std::set<uint32_t> seen;
    for (size_t i = 0; i < slots.size(); ++i) {
      subject_ = fmt::format("{} {}", role, i);
      require(i < names.size() && !names[i].empty(), "has no name");
      require(seen.insert(slots[i].resource).second, "shares its resource with another");
      require(file_.resources[slots[i].resource].category == category,
              fmt::format("is not an {} resource", role));
    }
  }

  void check_resource(const vgf::Resource& resource) {
    const std::vector<int64_t>& shape = resource.shape;
    require(std::ranges::all_of(shape, [](int64_t size) { return size > 0; }),
            "has an unknown dimension");
    require(resource.category == vgf::Category::Constant || is_image(resource) ||
                is_tensor(resource) || resource.descriptor_type == kStorageBuffer,
            "is neither a tensor, an image nor a storage buffer");
    require(resource.descriptor_type != kCombinedImageSampler || resource.sampler,
            "has no sampler");
    const shader::Format* format = known_format(resource);
    if (format == nullptr) {
      const shader::Format* any = shader::find_format(resource.format);
      require(false,
              fmt::format("has the format {}", any != nullptr ? std::string(any->name)
                                                              : std::to_string(resource.format)));
      return;
    }
    if (is_image(resource)) {
      require((shape.size() == 3 || (shape.size() == 4 && shape[0] == 1)) &&
                  shape.back() == format->components,
              "is not one image with the channels of its format");
    } else {
      require(format->components == 1, "is not an image, but has a format of several channels");
    }
    if (!resource.alias_group) return;
    const Layout layout = {shape, resource.strides, format->dtype, format->name.ends_with("UINT")};
    require(layouts_.try_emplace(*resource.alias_group, layout).first->second == layout,
            "differs in layout from another of its alias group");
  }

  void check_segment(const vgf::Segment& segment) {
    const bool is_graph = segment.type == vgf::ModuleType::Graph;
    require(segment.descriptor_sets.size() == 1 && segment.descriptor_sets[0].index == 0,
            "does not have descriptor set 0 alone");
    require(segment.push_constants.empty(), "has push constants");
    require(is_graph || segment.constants.empty(), "is a shader with constants");
    require(is_graph || std::ranges::min(segment.workgroups) > 0, "dispatches nothing");
    std::set<uint32_t> bindings;
    std::set<uint32_t> image_groups;
    std::set<uint32_t> tensor_groups;
    bool has_only_tensors = true;
    for (const vgf::DescriptorSet& set : segment.descriptor_sets) {
      for (const vgf::Slot& slot : set.slots) {
        const vgf::Resource& resource = file_.resources[slot.resource];
        bindings.insert(slot.binding);
        has_only_tensors &= is_tensor(resource);
        if (resource.alias_group && is_image(resource)) image_groups.insert(*resource.alias_group);
        if (resource.alias_group && is_tensor(resource))
          tensor_groups.insert(*resource.alias_group);
      }
    }
    require(!is_graph || has_only_tensors, "is a graph that binds more than tensors");
    require(std::ranges::none_of(image_groups,
                                 [&](uint32_t group) { return tensor_groups.contains(group); }),
            "uses one alias group as an image and as a tensor");
    // The runtime gives each constant its index in the file's table as its id.
    require(std::ranges::all_of(
                segment.constants,
                [](const vgf::ConstantBinding& each) { return each.id == each.constant; }),
            "has a constant whose id is not its index");
    const std::vector<uint32_t>& code = file_.modules[segment.module].spirv;
    require(!code.empty(), "has no SPIR-V");
    check_decorations(code, bindings);
  }

  void check_decorations(std::span<const uint32_t> code, const std::set<uint32_t>& bindings) {
    bool has_one_set = true;
    bool has_slots = true;
    for (size_t at = kSpirvHeaderWords; at + 3 < code.size(); at += std::max(code[at] >> 16, 1U)) {
      if (code[at] != (4U << 16 | std::to_underlying(spv::Op::OpDecorate))) continue;
      const auto decoration = static_cast<spv::Decoration>(code[at + 2]);
      has_one_set &= decoration != spv::Decoration::DescriptorSet || code[at + 3] == 0;
      has_slots &= decoration != spv::Decoration::Binding || bindings.contains(code[at + 3]);
    }
    require(has_one_set, "has code that uses another descriptor set");
    require(has_slots, "has code that uses a binding with no slot");
  }

  using Layout = std::tuple<std::vector<int64_t>, std::vector<int64_t>, DType, bool>;

  const vgf::Container& file_;
  std::string subject_;
  std::map<uint32_t, Layout> layouts_;
  std::vector<std::string> problems_;
};

}  // namespace

std::vector<std::string> executorch_problems(const vgf::Container& file) {
  return Checker(file).run();
}

}  // namespace tosac::check
