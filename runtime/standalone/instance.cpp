#include "runtime/standalone/instance.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

namespace tosac::runtime {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";
// Those that tools/bundle.py installs on our run path. A build that is not installed uses the
// toolchain's, TOSAC_BUNDLED_LOADER and TOSAC_BUNDLED_DRIVER.
constexpr const char* kPrivateLoader = "tosac-libvulkan.so.1";
constexpr const char* kPrivateDriver = "tosac-libvulkan_lvp.so";
constexpr VkBool32 kOn = VK_TRUE;
constexpr VkBool32 kOff = VK_FALSE;

constexpr VkLayerSettingEXT setting(const char* name, const VkBool32& value) {
  return {kValidationLayer, name, VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &value};
}

constexpr VkLayerSettingEXT kValidationSettings[] = {
    setting("validate_sync", kOn),
    setting("syncval_shader_accesses_heuristic", kOn),  // Or it ignores storage buffers.
    setting("enable_message_limit", kOff),
    setting("check_shaders_caching", kOff),
};

// The library stays loaded, because drivers leave threads and exit handlers behind.
PFN_vkGetInstanceProcAddr load_entry_point(const char* path, const char* name) {
  void* library = *path == '\0' ? nullptr : dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return nullptr;
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(dlsym(library, name));
}

Result<PFN_vkGetInstanceProcAddr> open_loader() {
  for (const char* path :
       {"libvulkan.so.1", "libvulkan.so", kPrivateLoader, TOSAC_BUNDLED_LOADER}) {
    const PFN_vkGetInstanceProcAddr find = load_entry_point(path, "vkGetInstanceProcAddr");
    // A loader for Vulkan 1.0 lacks this function.
    if (find != nullptr && find(nullptr, "vkEnumerateInstanceVersion") != nullptr) return find;
  }
  return Failure({.code = Code::Device,
                  .message = "no Vulkan loader (libvulkan.so.1) for Vulkan 1.1 was found",
                  .notes = {"install it (Debian: libvulkan1), or use the reference back end"}});
}

}  // namespace

bool may_use_bundled_driver() {
  constexpr const char* kChoices[] = {"VK_DRIVER_FILES", "VK_ICD_FILENAMES",
                                      "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"};
  return *TOSAC_BUNDLED_DRIVER != '\0' &&
         std::ranges::none_of(kChoices, [](const char* name) { return std::getenv(name); });
}

Result<std::unique_ptr<Instance>> Instance::create(Drivers drivers, bool validate,
                                                   uint32_t api_version) {
  const PFN_vkGetInstanceProcAddr find = TRY(open_loader());
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .pEngineName = "tosac",
                                         .apiVersion = api_version};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
  std::vector<const char*> extensions;

  // Handing the driver to the loader leaves the process's environment alone.
  VkDirectDriverLoadingInfoLUNARG driver = {VK_STRUCTURE_TYPE_DIRECT_DRIVER_LOADING_INFO_LUNARG};
  VkDirectDriverLoadingListLUNARG driver_list = {
      .sType = VK_STRUCTURE_TYPE_DIRECT_DRIVER_LOADING_LIST_LUNARG,
      .mode = VK_DIRECT_DRIVER_LOADING_MODE_EXCLUSIVE_LUNARG,
      .driverCount = 1,
      .pDrivers = &driver};
  if (drivers == Drivers::Bundled) {
    for (const char* path : {kPrivateDriver, TOSAC_BUNDLED_DRIVER}) {
      driver.pfnGetInstanceProcAddr = load_entry_point(path, "vk_icdGetInstanceProcAddr");
      if (driver.pfnGetInstanceProcAddr != nullptr) break;
    }
    if (driver.pfnGetInstanceProcAddr == nullptr) return nullptr;
    extensions.push_back(VK_LUNARG_DIRECT_DRIVER_LOADING_EXTENSION_NAME);
    chain(info, driver_list);
  }

  VkLayerSettingsCreateInfoEXT settings = {
      .sType = VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
      .settingCount = std::size(kValidationSettings),
      .pSettings = kValidationSettings};
  if (validate) {
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &kValidationLayer;
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_LAYER_SETTINGS_EXTENSION_NAME);
    chain(info, settings);
  }
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();

  std::unique_ptr<Instance> instance(new Instance);
  VkInstance handle = VK_NULL_HANDLE;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"));
  const VkResult result = create(&info, nullptr, &handle);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) return nullptr;
  TRY(check(result, validate ? "start Vulkan with its validation layer" : "start Vulkan"));
  instance->handle_ = handle;
  instance->vk_.vkGetInstanceProcAddr = find;
#define LOAD(name) instance->vk_.name = reinterpret_cast<PFN_##name>(find(handle, #name));
  TOSAC_INSTANCE_FUNCTIONS(LOAD)
#undef LOAD
  if (validate) TRY(instance->start_collecting_messages());
  return instance;
}

Instance::~Instance() {
  if (messenger_ != VK_NULL_HANDLE) {
    vk_.vkDestroyDebugUtilsMessengerEXT(handle_, messenger_, nullptr);
  }
  if (handle_ != VK_NULL_HANDLE) vk_.vkDestroyInstance(handle_, nullptr);
}

Result<> Instance::start_collecting_messages() {
  const auto collect = [](VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                          const VkDebugUtilsMessengerCallbackDataEXT* data, void* user) {
    auto& self = *static_cast<Instance*>(user);
    const std::scoped_lock lock(self.mutex_);
    self.messages_.push_back(
        {data->pMessageIdName != nullptr ? data->pMessageIdName : "", data->pMessage});
    return VK_FALSE;
  };
  const VkDebugUtilsMessengerCreateInfoEXT info = {
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = collect,
      .pUserData = this};
  return check(vk_.vkCreateDebugUtilsMessengerEXT(handle_, &info, nullptr, &messenger_),
               "listen to the validation layer");
}

std::vector<ValidationMessage> Instance::take_messages() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(messages_, {});
}

}  // namespace tosac::runtime
