#include <algorithm>

#include "base/aligned_bytes.h"
#include "vgf/container.h"
#include "vgf/layout.h"
#include "vgf/schema_generated.h"

namespace tosac::vgf {
namespace {

template <typename Table>
using Tables = flatbuffers::Vector<flatbuffers::Offset<Table>>;

constexpr int kOldestMinor = 3;
constexpr int kNewestMinor = 5;
constexpr size_t kBudgetPerFileByte = 8;
constexpr size_t kSmallestBudget = size_t{1} << 20;

Result<SharedBytes> part(const SharedBytes& whole, Extent extent, std::string_view what) {
  if (extent.offset > whole.size() || extent.size > whole.size() - extent.offset) {
    return malformed("{} needs {} bytes at offset {}, but there are only {} in all", what,
                     extent.size, extent.offset, whole.size());
  }
  return whole.slice(extent.offset, extent.size);
}

Result<> check_index(size_t index, size_t count, std::string_view what) {
  if (index < count) return {};
  return malformed("{} {} is named, but the file has {}", what, index, count);
}

// Keeps the bytes, aligned, that `root` points into.
template <typename Root>
struct Section {
  SharedBytes bytes;
  const Root* root;
};

template <typename Root>
Result<Section<Root>> open(const SharedBytes& file, Extent extent, std::string_view what) {
  const SharedBytes bytes = aligned(TRY(part(file, extent, what)));
  // Unless tables are shared, each takes four bytes or more.
  const auto max_tables = static_cast<uint32_t>(std::max<size_t>(bytes.size() / 4, 1'000'000));
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE ||
      !flatbuffers::Verifier(bytes.data(), bytes.size(), {.max_tables = max_tables})
           .VerifyBuffer<Root>()) {
    return malformed("{} is corrupt", what);
  }
  return Section<Root>{bytes, flatbuffers::GetRoot<Root>(bytes.data())};
}

class Reader {
 public:
  explicit Reader(const SharedBytes& file)
      : file_(file), budget_bytes_(kSmallestBudget + kBudgetPerFileByte * file.size()) {}

  Result<Container> read(const Header& header) && {
    out_.version = {header.version[0], header.version[1], header.version[2]};
    const auto [major, minor, patch] = out_.version;
    if (major != 0 || minor < kOldestMinor || minor > kNewestMinor) {
      return unsupported("the file is VGF {}.{}.{}, and only 0.{} to 0.{} are supported", major,
                         minor, patch, kOldestMinor, kNewestMinor);
    }
    const auto modules = TRY(open<schema::Modules>(file_, header.modules, "the module section"));
    out_.modules = TRY(each(modules.root->items(), &Reader::read_module));
    const auto resources =
        TRY(open<schema::Resources>(file_, header.resources, "the resource section"));
    out_.resources = TRY(each(resources.root->items(), &Reader::read_resource));
    TRY(read_constants(header.constants));
    const auto sequence =
        TRY(open<schema::Sequence>(file_, header.sequence, "the sequence section"));
    out_.segments = TRY(each(sequence.root->segments(), &Reader::read_segment));
    out_.inputs = TRY(each(sequence.root->inputs(), &Reader::read_slot));
    out_.outputs = TRY(each(sequence.root->outputs(), &Reader::read_slot));
    out_.input_names = TRY(each(sequence.root->input_names(), &Reader::read_text));
    out_.output_names = TRY(each(sequence.root->output_names(), &Reader::read_text));
    return std::move(out_);
  }

 private:
  // Entries may share their contents, so that a small file could stand for a vast container.
  Result<> spend(size_t bytes) {
    if (bytes > budget_bytes_) {
      return malformed("the file's entries overlap, and add up to over {} times its size",
                       kBudgetPerFileByte);
    }
    budget_bytes_ -= bytes;
    return {};
  }

  template <typename Item, typename Table>
  Result<std::vector<Item>> each(const Tables<Table>* tables,
                                 Result<Item> (Reader::*read_one)(const Table*)) {
    std::vector<Item> items;
    if (tables == nullptr) return items;
    TRY(spend(tables->size() * sizeof(Item)));
    for (const Table* table : *tables) items.push_back(TRY((this->*read_one)(table)));
    return items;
  }

  // The verifier does not check that 64-bit elements are aligned.
  template <typename T>
  Result<std::vector<T>> numbers(const flatbuffers::Vector<T>* stored) {
    if (stored == nullptr || stored->empty()) return {};
    TRY(spend(stored->size() * sizeof(T)));
    std::vector<T> values(stored->size());
    std::memcpy(values.data(), stored->Data(), values.size() * sizeof(T));
    return values;
  }

  Result<std::string> read_text(const flatbuffers::String* text) {
    if (text == nullptr) return {};
    TRY(spend(text->size()));
    return text->str();
  }

  static Result<ModuleType> module_type(uint8_t number) {
    if (number > static_cast<uint8_t>(ModuleType::Graph)) {
      return malformed("module type {} is neither compute nor graph", number);
    }
    return static_cast<ModuleType>(number);
  }

  Result<Module> read_module(const schema::Module* table) {
    Module module = {TRY(module_type(table->type()))};
    module.name = TRY(read_text(table->name()));
    module.entry_point = TRY(read_text(table->entry_point()));
    if (const schema::Spirv* spirv = table->code_as_Spirv()) {
      module.spirv = TRY(numbers(spirv->words()));
    } else if (const schema::Glsl* glsl = table->code_as_Glsl()) {
      module.language = Language::Glsl;
      module.source = TRY(read_text(glsl->text()));
    } else if (const schema::Hlsl* hlsl = table->code_as_Hlsl()) {
      module.language = Language::Hlsl;
      module.source = TRY(read_text(hlsl->text()));
    }
    return module;
  }

  Result<Resource> read_resource(const schema::Resource* table) {
    if (table->category() > static_cast<uint8_t>(Category::Constant)) {
      return malformed("resource category {} is unknown", table->category());
    }
    Resource resource{static_cast<Category>(table->category()), table->descriptor_type(),
                      table->format()};
    if (const schema::Layout* layout = table->layout()) {
      resource.shape = TRY(numbers(layout->shape()));
      resource.strides = TRY(numbers(layout->strides()));
    }
    // This is how MLIR spells an unknown dimension, and it reaches shipped files.
    std::ranges::replace(resource.shape, INT64_MIN, kUnknownDimension);
    if (table->alias_group() != UINT32_MAX) resource.alias_group = table->alias_group();
    if (const schema::Sampler* sampler = table->extra_as_Sampler()) {
      resource.sampler = {sampler->min_filter(), sampler->mag_filter(), sampler->address_mode_u(),
                          sampler->address_mode_v(), sampler->border_color()};
    }
    return resource;
  }

  Result<Slot> read_slot(const schema::Slot* table) {
    TRY(check_index(table->resource(), out_.resources.size(), "resource"));
    return Slot{table->binding(), table->resource()};
  }

  Result<DescriptorSet> read_set(const schema::DescriptorSet* table) {
    return DescriptorSet{table->index(), TRY(each(table->slots(), &Reader::read_slot))};
  }

  Result<ConstantBinding> read_binding(const schema::ConstantBinding* table) {
    return ConstantBinding{table->id(), table->constant()};
  }

  Result<PushConstantRange> read_range(const schema::PushConstantRange* table) {
    return PushConstantRange{table->stages(), table->offset(), table->size()};
  }

  Result<Segment> read_segment(const schema::Segment* table) {
    TRY(check_index(table->module_(), out_.modules.size(), "module"));
    Segment segment{TRY(module_type(table->type())), TRY(read_text(table->name())),
                    table->module_()};
    segment.descriptor_sets = TRY(each(table->descriptor_sets(), &Reader::read_set));
    for (uint32_t position = 0; DescriptorSet& set : segment.descriptor_sets) {
      if (set.index == UINT32_MAX) set.index = position;
      ++position;
    }
    segment.inputs = TRY(each(table->inputs(), &Reader::read_slot));
    segment.outputs = TRY(each(table->outputs(), &Reader::read_slot));
    segment.constants = TRY(each(table->constant_bindings(), &Reader::read_binding));
    if (segment.constants.empty()) {
      const std::vector<uint32_t> indices = TRY(numbers(table->constants()));
      for (const uint32_t index : indices) segment.constants.push_back({index, index});
    }
    for (const ConstantBinding& binding : segment.constants) {
      TRY(check_index(binding.constant, out_.constants.size(), "constant"));
    }
    const std::vector<uint32_t> workgroups = TRY(numbers(table->workgroups()));
    if (workgroups.size() == segment.workgroups.size()) {
      std::ranges::copy(workgroups, segment.workgroups.begin());
    }
    segment.push_constants = TRY(each(table->push_constant_ranges(), &Reader::read_range));
    return segment;
  }

  Result<> add_constant(Constant constant) {
    TRY(check_index(constant.resource, out_.resources.size(), "resource"));
    TRY(spend(constant.data.size()));
    out_.constants.push_back(std::move(constant));
    return {};
  }

  Result<> read_constants(Extent extent) {
    constexpr std::string_view kWhat = "the constant section";
    const SharedBytes bytes = TRY(part(file_, extent, kWhat));
    if (bytes.size() == 0) return {};
    if (text_of(bytes.view()).starts_with(kConstantsTag)) return within(kWhat, read_records(bytes));
    const auto section = TRY(open<schema::Constants>(file_, extent, kWhat));
    if (section.root->items() == nullptr) return {};
    for (const schema::Constant* table : *section.root->items()) {
      const auto* data = table->data();
      if (data == nullptr) return malformed("constant {} has no data", out_.constants.size());
      TRY(add_constant({table->resource(), static_cast<int32_t>(table->sparsity_dimension()),
                        bytes.slice(data->Data() - section.bytes.data(), data->size())}));
    }
    return {};
  }

  Result<> read_records(const SharedBytes& bytes) {
    const size_t first = kConstantsTag.size() + sizeof(uint64_t);
    const SharedBytes head = TRY(part(bytes, {0, first}, "the count"));
    const auto count = load<uint64_t>(head.view(), kConstantsTag.size());
    if (count > (bytes.size() - first) / sizeof(ConstantRecord)) {
      return malformed("{} constants do not fit in {} bytes", count, bytes.size());
    }
    const size_t end = first + count * sizeof(ConstantRecord);
    const SharedBytes data = bytes.slice(end, bytes.size() - end);
    for (size_t at = first; at < end; at += sizeof(ConstantRecord)) {
      const auto record = load<ConstantRecord>(bytes.view(), at);
      TRY(add_constant({record.resource, record.sparsity_dimension,
                        TRY(part(data, {record.offset, record.size}, "a constant"))}));
    }
    return {};
  }

  const SharedBytes& file_;
  size_t budget_bytes_;
  Container out_;
};

}  // namespace

bool is_vgf(Bytes file) {
  if (file.size() < sizeof(uint32_t)) return false;
  const auto magic = load<uint32_t>(file, 0);
  return magic == kMagic || magic == kEarlierMagic;
}

Result<Container> read(const SharedBytes& file) {
  if (!is_vgf(file.view())) return malformed("not a VGF file: it does not start with 'VGF1'");
  const SharedBytes header = TRY(part(file, {0, sizeof(Header)}, "the header"));
  return Reader(file).read(load<Header>(header.view(), 0));
}

}  // namespace tosac::vgf
