#include "runtime/core/features.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>

#include "runtime/core/matrix_shapes.h"

namespace tosac::runtime {
namespace {

constexpr uint32_t k11 = VK_API_VERSION_1_1;
constexpr uint32_t k12 = VK_API_VERSION_1_2;
constexpr uint32_t k13 = VK_API_VERSION_1_3;
constexpr uint32_t kNever = UINT32_MAX;

// A VkBool32 in a structure of a pNext chain. The default is nowhere.
struct Place {
  VkStructureType type = VK_STRUCTURE_TYPE_MAX_ENUM;
  size_t structure_bytes = 0;
  size_t offset_bytes = 0;
};

// Where a feature comes from.
struct Source {
  uint32_t core_version = k11;
  const char* extension = nullptr;  // It provides the feature before that version,
  uint32_t least_version = k11;     // and tosac uses it from this one.
};

enum class Use { Never, Always, Matrices, DataGraph };

struct Row {
  bool Features::* flag;
  Use use;
  Source source;
  Place own;       // In the structure of its extension.
  Place combined;  // In that of its Vulkan version. A chain may not have both structures.
};

#define PLACE(Name, TYPE, member)                                             \
  Place {                                                                     \
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE, sizeof(VkPhysicalDevice##Name), \
        offsetof(VkPhysicalDevice##Name, member)                              \
  }
#define CORE(member) {}, PLACE(Features2, FEATURES_2, features.member)
#define PROMOTED(minor, Name, TYPE, member)       \
  PLACE(Name##Features, TYPE##_FEATURES, member), \
      PLACE(Vulkan1##minor##Features, VULKAN_1_##minor##_FEATURES, member)

constexpr Source kSmallTypes = {k12, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME};
constexpr Source kByteStorage = {k12, VK_KHR_8BIT_STORAGE_EXTENSION_NAME};
constexpr Source kMemoryModel = {k12, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME};
constexpr Source kTensors = {kNever, VK_ARM_TENSORS_EXTENSION_NAME, k13};
constexpr Source kDataGraph = {kNever, VK_ARM_DATA_GRAPH_EXTENSION_NAME, k13};

using F = Features;
using enum Use;

// clang-format off
constexpr Row kRows[] = {
    {&F::robust_buffer_access, Never, CORE(robustBufferAccess)},
    {&F::shader_int16, Always, CORE(shaderInt16)},
    {&F::shader_int64, Always, CORE(shaderInt64)},
    {&F::shader_float64, Always, CORE(shaderFloat64)},
    {&F::shader_storage_image_extended_formats, Always, CORE(shaderStorageImageExtendedFormats)},
    {&F::shader_storage_image_read_without_format, Always,
     CORE(shaderStorageImageReadWithoutFormat)},
    {&F::shader_storage_image_write_without_format, Always,
     CORE(shaderStorageImageWriteWithoutFormat)},
    {&F::storage_buffer_16bit_access, Always, {k11},
     PROMOTED(1, 16BitStorage, 16BIT_STORAGE, storageBuffer16BitAccess)},
    {&F::uniform_and_storage_buffer_16bit_access, Always, {k11},
     PROMOTED(1, 16BitStorage, 16BIT_STORAGE, uniformAndStorageBuffer16BitAccess)},
    {&F::shader_int8, Always, kSmallTypes,
     PROMOTED(2, ShaderFloat16Int8, SHADER_FLOAT16_INT8, shaderInt8)},
    {&F::shader_float16, Always, kSmallTypes,
     PROMOTED(2, ShaderFloat16Int8, SHADER_FLOAT16_INT8, shaderFloat16)},
    {&F::storage_buffer_8bit_access, Always, kByteStorage,
     PROMOTED(2, 8BitStorage, 8BIT_STORAGE, storageBuffer8BitAccess)},
    {&F::uniform_and_storage_buffer_8bit_access, Always, kByteStorage,
     PROMOTED(2, 8BitStorage, 8BIT_STORAGE, uniformAndStorageBuffer8BitAccess)},
    {&F::shader_subgroup_extended_types, Always,
     {k12, VK_KHR_SHADER_SUBGROUP_EXTENDED_TYPES_EXTENSION_NAME},
     PROMOTED(2, ShaderSubgroupExtendedTypes, SHADER_SUBGROUP_EXTENDED_TYPES,
              shaderSubgroupExtendedTypes)},
    {&F::scalar_block_layout, Always, {k12, VK_EXT_SCALAR_BLOCK_LAYOUT_EXTENSION_NAME},
     PROMOTED(2, ScalarBlockLayout, SCALAR_BLOCK_LAYOUT, scalarBlockLayout)},
    {&F::vulkan_memory_model, Always, kMemoryModel,
     PROMOTED(2, VulkanMemoryModel, VULKAN_MEMORY_MODEL, vulkanMemoryModel)},
    {&F::vulkan_memory_model_device_scope, Always, kMemoryModel,
     PROMOTED(2, VulkanMemoryModel, VULKAN_MEMORY_MODEL, vulkanMemoryModelDeviceScope)},
    {&F::shader_float_controls, Always, {k12, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME}},
    {&F::buffer_device_address, Always, {k12},
     PROMOTED(2, BufferDeviceAddress, BUFFER_DEVICE_ADDRESS, bufferDeviceAddress)},
    {&F::maintenance4, Always, {k13, VK_KHR_MAINTENANCE_4_EXTENSION_NAME},
     PROMOTED(3, Maintenance4, MAINTENANCE_4, maintenance4)},
    {&F::shader_integer_dot_product, Always,
     {k13, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME},
     PROMOTED(3, ShaderIntegerDotProduct, SHADER_INTEGER_DOT_PRODUCT, shaderIntegerDotProduct)},

    {&F::cooperative_matrix, Matrices, {kNever, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, k13},
     PLACE(CooperativeMatrixFeaturesKHR, COOPERATIVE_MATRIX_FEATURES_KHR, cooperativeMatrix)},
    {&F::subgroup_size_control, Matrices, {k13},
     PROMOTED(3, SubgroupSizeControl, SUBGROUP_SIZE_CONTROL, subgroupSizeControl)},
    {&F::compute_full_subgroups, Matrices, {k13},
     PROMOTED(3, SubgroupSizeControl, SUBGROUP_SIZE_CONTROL, computeFullSubgroups)},

    {&F::tensors, DataGraph, kTensors, PLACE(TensorFeaturesARM, TENSOR_FEATURES_ARM, tensors)},
    {&F::shader_tensor_access, DataGraph, kTensors,
     PLACE(TensorFeaturesARM, TENSOR_FEATURES_ARM, shaderTensorAccess)},
    {&F::data_graph, DataGraph, kDataGraph,
     PLACE(DataGraphFeaturesARM, DATA_GRAPH_FEATURES_ARM, dataGraph)},
    {&F::data_graph_shader_module, DataGraph, kDataGraph,
     PLACE(DataGraphFeaturesARM, DATA_GRAPH_FEATURES_ARM, dataGraphShaderModule)},
    {&F::maintenance5_extension, DataGraph,
     {VK_API_VERSION_1_4, VK_KHR_MAINTENANCE_5_EXTENSION_NAME, k13}},
    {&F::deferred_host_operations, DataGraph,
     {kNever, VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME}},
    {&F::synchronization2, DataGraph, {k13},
     PROMOTED(3, Synchronization2, SYNCHRONIZATION_2, synchronization2)},
    {&F::shader_replicated_composites, DataGraph,
     {kNever, VK_EXT_SHADER_REPLICATED_COMPOSITES_EXTENSION_NAME},
     PLACE(ShaderReplicatedCompositesFeaturesEXT, SHADER_REPLICATED_COMPOSITES_FEATURES_EXT,
           shaderReplicatedComposites)},
    {&F::shader_bfloat16_type, DataGraph, {kNever, VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME},
     PLACE(ShaderBfloat16FeaturesKHR, SHADER_BFLOAT16_FEATURES_KHR, shaderBFloat16Type)},
    {&F::shader_float8, DataGraph, {kNever, VK_EXT_SHADER_FLOAT8_EXTENSION_NAME},
     PLACE(ShaderFloat8FeaturesEXT, SHADER_FLOAT8_FEATURES_EXT, shaderFloat8)},
};
// clang-format on
static_assert(std::size(kRows) == sizeof(Features));

#undef PROMOTED
#undef CORE
#undef PLACE

bool is_core_1_0(const Row& row) {
  return row.own.type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
}

bool is_only_an_extension(const Row& row) { return row.own.structure_bytes == 0; }

VkBool32* flag_at(const void* structure, size_t offset_bytes) {
  return reinterpret_cast<VkBool32*>(static_cast<std::byte*>(const_cast<void*>(structure)) +
                                     offset_bytes);
}

// Null if `info` has no structure with a place for the feature.
VkBool32* find_flag(const VkDeviceCreateInfo& info, const Row& row) {
  for (const auto* link = static_cast<const VkBaseInStructure*>(info.pNext); link != nullptr;
       link = link->pNext) {
    if (link->sType == row.own.type) return flag_at(link, row.own.offset_bytes);
    if (link->sType == row.combined.type) return flag_at(link, row.combined.offset_bytes);
  }
  if (!is_core_1_0(row) || info.pEnabledFeatures == nullptr) return nullptr;
  return flag_at(info.pEnabledFeatures,
                 row.own.offset_bytes - offsetof(VkPhysicalDeviceFeatures2, features));
}

bool lists(const VkDeviceCreateInfo& info, std::string_view extension) {
  return std::ranges::contains(std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount),
                               extension);
}

template <typename HasExtension>
bool exists(const Source& source, uint32_t api_version, HasExtension has_extension) {
  return api_version >= source.core_version ||
         (source.extension != nullptr && api_version >= source.least_version &&
          has_extension(source.extension));
}

std::vector<std::byte> blank_structure(const Place& place, const void* next) {
  std::vector<std::byte> bytes(place.structure_bytes);
  new (bytes.data()) VkBaseInStructure{place.type, static_cast<const VkBaseInStructure*>(next)};
  return bytes;
}

bool is_offered(const Adapter& adapter, const Row& row) {
  const auto offers = [&](const char* extension) { return adapter.offers(extension); };
  if (!exists(row.source, adapter.api_version, offers)) return false;
  if (is_only_an_extension(row)) return true;
  std::vector<std::byte> structure = blank_structure(row.own, nullptr);
  VkPhysicalDeviceFeatures2 head = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                    is_core_1_0(row) ? nullptr : structure.data()};
  adapter.vk.vkGetPhysicalDeviceFeatures2(adapter.handle, &head);
  return *find_flag({.pNext = &head}, row) != VK_FALSE;
}

}  // namespace

Features offered_features(const Adapter& adapter) {
  Features offered;
  for (const Row& row : kRows) offered.*row.flag = is_offered(adapter, row);
  return offered;
}

Result<Features> useful_features(const Adapter& adapter, bool data_graph) {
  Features features = offered_features(adapter);
  // Alone, the memory model would make invalid every shader of the device with a GLSL atomic.
  features.vulkan_memory_model &= features.vulkan_memory_model_device_scope;
  const plan::MatrixShapes shapes = TRY(find_matrix_shapes(adapter, features));
  const bool matrices = !data_graph && shapes != plan::MatrixShapes{};
  for (const Row& row : kRows) {
    features.*row.flag &= row.use == Always || (row.use == Matrices && matrices) ||
                          (row.use == DataGraph && data_graph);
  }
  return features;
}

Features enabled_features(const VkDeviceCreateInfo& info, uint32_t api_version) {
  const auto is_listed = [&](const char* extension) { return lists(info, extension); };
  Features enabled;
  for (const Row& row : kRows) {
    const VkBool32* flag = find_flag(info, row);
    enabled.*row.flag = exists(row.source, api_version, is_listed) &&
                        (is_only_an_extension(row) || (flag != nullptr && *flag != VK_FALSE));
  }
  return enabled;
}

FeatureRequest::FeatureRequest(Features wanted, uint32_t api_version, VkDeviceCreateInfo& info)
    : extensions_(info.ppEnabledExtensionNames,
                  info.ppEnabledExtensionNames + info.enabledExtensionCount) {
  // Vulkan forbids the feature beside its forerunner.
  if (lists(info, VK_EXT_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME))
    wanted.buffer_device_address = false;
  if (info.pEnabledFeatures != nullptr) {
    core_ = *info.pEnabledFeatures;
    info.pEnabledFeatures = &core_;
  }
  for (const Row& row : kRows) {
    if (!(wanted.*row.flag)) continue;
    if (api_version < row.source.core_version && !lists(info, row.source.extension)) {
      extensions_.push_back(row.source.extension);
      info.ppEnabledExtensionNames = extensions_.data();
      info.enabledExtensionCount = extensions_.size();
    }
    if (is_only_an_extension(row)) continue;
    if (find_flag(info, row) == nullptr) {
      if (is_core_1_0(row)) {
        info.pEnabledFeatures = &core_;
      } else {
        info.pNext = structures_.emplace_back(blank_structure(row.own, info.pNext)).data();
      }
    }
  }
  // Last, so that running out of memory leaves the caller's structures as they were.
  for (const Row& row : kRows) {
    if (wanted.*row.flag && !is_only_an_extension(row)) *find_flag(info, row) = VK_TRUE;
  }
}

}  // namespace tosac::runtime
