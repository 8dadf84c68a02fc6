#include "gpu/vk/testing/validation.h"

#include <cstdlib>
#include <iterator>

#include "gpu/vk/driver.h"
#include "gtest/gtest.h"

namespace ingot::vk {
namespace {

PFN_vkCreateInstance create_plain_instance = nullptr;
bool is_validating = false;

VkBool32 Fail(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
              VkDebugUtilsMessageTypeFlagsEXT /*type*/,
              const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*context*/) {
  ADD_FAILURE() << data->pMessage;
  return VK_FALSE;
}

VkResult CreateValidatingInstance(const VkInstanceCreateInfo* plain,
                                  const VkAllocationCallbacks* allocator, VkInstance* instance) {
  const char* const layer = "VK_LAYER_KHRONOS_validation";
  const char* const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                    VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
  const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  // Its cache of shaders would be a file in the user's home.
  const auto cache = VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHE_EXT;
  const VkValidationFeaturesEXT features = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                            .enabledValidationFeatureCount = 1,
                                            .pEnabledValidationFeatures = &synchronization,
                                            .disabledValidationFeatureCount = 1,
                                            .pDisabledValidationFeatures = &cache};
  const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pNext = &features,
                                     .pApplicationInfo = plain->pApplicationInfo,
                                     .enabledLayerCount = 1,
                                     .ppEnabledLayerNames = &layer,
                                     .enabledExtensionCount = std::size(extensions),
                                     .ppEnabledExtensionNames = extensions};
  const VkResult result = create_plain_instance(&info, allocator, instance);
  is_validating = result == VK_SUCCESS;
  if (result == VK_ERROR_LAYER_NOT_PRESENT) {
    if (std::getenv("INGOT_TEST_DEVICES") != nullptr) {
      return create_plain_instance(plain, allocator, instance);
    }
    ADD_FAILURE() << layer << " is missing. tools/setup.sh --test installs it.";
  }
  if (!is_validating) return result;
  const VkDebugUtilsMessengerCreateInfoEXT listener = {
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT |
                     VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = Fail};
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  return reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(vkGetInstanceProcAddr(
      *instance, "vkCreateDebugUtilsMessengerEXT"))(*instance, &listener, nullptr, &messenger);
}

const bool is_installed = [] {
  if (!LoadDriver().ok()) return false;
  create_plain_instance = vkCreateInstance;
  vkCreateInstance = CreateValidatingInstance;
  return true;
}();

}  // namespace

bool IsValidating() { return is_installed && is_validating; }

}  // namespace ingot::vk
