#include <map>

#include "base/sizes.h"
#include "vgf/container.h"
#include "vgf/layout.h"
#include "vgf/schema_generated.h"

namespace tosac::vgf {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;
template <typename Table>
using Offset = flatbuffers::Offset<Table>;

// The order in which arguments are evaluated depends on the compiler, and the bytes must not. So
// no call here has more than one argument that adds to the builder.
template <typename Table, typename Item>
auto each(Builder& builder, const std::vector<Item>& items,
          Offset<Table> (*write_one)(Builder&, const Item&)) {
  std::vector<Offset<Table>> tables;
  tables.reserve(items.size());
  for (const Item& item : items) tables.push_back(write_one(builder, item));
  return builder.CreateVector(tables);
}

// A placeholder has a language but no table of code, which is how Arm's readers know one.
std::pair<schema::Code, Offset<void>> write_code(Builder& builder, const Module& module) {
  const char* const text = module.source.c_str();
  switch (module.language) {
    case Language::Glsl:
      return {schema::Code::Glsl, schema::CreateGlslDirect(builder, text).Union()};
    case Language::Hlsl:
      return {schema::Code::Hlsl, schema::CreateHlslDirect(builder, text).Union()};
    case Language::Spirv: break;
  }
  if (module.spirv.empty()) return {schema::Code::Spirv, 0};
  return {schema::Code::Spirv, schema::CreateSpirvDirect(builder, &module.spirv).Union()};
}

Offset<schema::Module> write_module(Builder& builder, const Module& module) {
  const auto [language, code] = write_code(builder, module);
  return schema::CreateModuleDirect(builder, static_cast<uint8_t>(module.type), module.name.c_str(),
                                    module.entry_point.c_str(), language, code);
}

Offset<void> write_sampler(Builder& builder, const std::optional<Sampler>& sampler) {
  if (!sampler) return 0;
  return schema::CreateSampler(builder, sampler->min_filter, sampler->mag_filter,
                               sampler->address_mode_u, sampler->address_mode_v,
                               sampler->border_color)
      .Union();
}

// A network's constants have few shapes between them, so each layout is written once.
Offset<schema::Resources> write_resources(Builder& builder,
                                          const std::vector<Resource>& resources) {
  std::map<std::pair<std::vector<int64_t>, std::vector<int64_t>>, Offset<schema::Layout>> layouts;
  std::vector<Offset<schema::Resource>> tables;
  for (const Resource& resource : resources) {
    auto& layout = layouts[{resource.shape, resource.strides}];
    if (layout.IsNull())
      layout = schema::CreateLayoutDirect(builder, &resource.shape, &resource.strides);
    tables.push_back(schema::CreateResource(
        builder, resource.descriptor_type, resource.format, static_cast<uint8_t>(resource.category),
        layout, resource.sampler ? schema::Extra::Sampler : schema::Extra::NONE,
        write_sampler(builder, resource.sampler), resource.alias_group.value_or(UINT32_MAX)));
  }
  return schema::CreateResourcesDirect(builder, &tables);
}

Offset<schema::Slot> write_slot(Builder& builder, const Slot& slot) {
  return schema::CreateSlot(builder, slot.binding, slot.resource);
}

Offset<schema::DescriptorSet> write_set(Builder& builder, const DescriptorSet& set) {
  return schema::CreateDescriptorSet(builder, each(builder, set.slots, write_slot), set.index);
}

Offset<schema::PushConstantRange> write_range(Builder& builder, const PushConstantRange& range) {
  return schema::CreatePushConstantRange(builder, range.stages, range.offset_bytes,
                                         range.size_bytes);
}

Offset<schema::Segment> write_segment(Builder& builder, const Segment& segment) {
  std::vector<uint32_t> indices;
  for (const ConstantBinding& binding : segment.constants) {
    CHECK(binding.id == binding.constant);
    indices.push_back(binding.constant);
  }
  const auto name = builder.CreateString(segment.name);
  const auto sets = each(builder, segment.descriptor_sets, write_set);
  const auto inputs = each(builder, segment.inputs, write_slot);
  const auto outputs = each(builder, segment.outputs, write_slot);
  const auto constants = builder.CreateVector(indices);
  // Arm's readers expect these two even of a graph segment.
  const auto workgroups =
      builder.CreateVector(segment.workgroups.data(), segment.workgroups.size());
  const auto ranges = each(builder, segment.push_constants, write_range);
  return schema::CreateSegment(builder, static_cast<uint8_t>(segment.type), name, segment.module,
                               sets, inputs, outputs, constants, workgroups, ranges);
}

Offset<schema::Sequence> write_sequence(Builder& builder, const Container& container) {
  const auto segments = each(builder, container.segments, write_segment);
  const auto inputs = each(builder, container.inputs, write_slot);
  const auto outputs = each(builder, container.outputs, write_slot);
  const auto input_names = builder.CreateVectorOfStrings(container.input_names);
  const auto output_names = builder.CreateVectorOfStrings(container.output_names);
  return schema::CreateSequence(builder, segments, inputs, outputs, input_names, output_names);
}

void append_padded(std::vector<uint8_t>& file, Bytes bytes) {
  file.append_range(bytes);
  file.resize(round_up(file.size(), kAlignment));
}

template <typename Root>
Extent append_section(std::vector<uint8_t>& file, Builder& builder, Offset<Root> root) {
  builder.Finish(root);
  const Extent extent = {file.size(), builder.GetSize()};
  append_padded(file, {builder.GetBufferPointer(), builder.GetSize()});
  builder.Clear();
  return extent;
}

// The extent includes the data that is to follow.
Extent append_constant_records(std::vector<uint8_t>& file, const std::vector<Constant>& constants) {
  const size_t start = file.size();
  file.append_range(kConstantsTag);
  append<uint64_t>(file, constants.size());
  size_t data_size = 0;
  for (const Constant& constant : constants) {
    append(file, ConstantRecord{constant.resource, constant.sparsity_dimension,
                                constant.data.size(), data_size});
    data_size += round_up(constant.data.size(), kAlignment);
  }
  return {start, file.size() - start + data_size};
}

}  // namespace

Pieces write_pieces(const Container& container) {
  Header header{.version = {kWrittenVersion.major, kWrittenVersion.minor, kWrittenVersion.patch}};
  std::vector<uint8_t> file(sizeof(Header));
  Builder builder;
  header.modules = append_section(
      file, builder,
      schema::CreateModules(builder, each(builder, container.modules, write_module)));
  header.sequence = append_section(file, builder, write_sequence(builder, container));
  header.resources = append_section(file, builder, write_resources(builder, container.resources));
  header.constants = append_constant_records(file, container.constants);
  std::memcpy(file.data(), &header, sizeof(header));

  const SharedBytes padding{std::vector<uint8_t>(kAlignment)};
  Pieces pieces = {SharedBytes(std::move(file))};
  for (const Constant& constant : container.constants) {
    pieces.push_back(constant.data);
    const size_t excess = constant.data.size() % kAlignment;
    if (excess != 0) pieces.push_back(padding.slice(0, kAlignment - excess));
  }
  return pieces;
}

std::vector<uint8_t> write(const Container& container) { return joined(write_pieces(container)); }

}  // namespace tosac::vgf
