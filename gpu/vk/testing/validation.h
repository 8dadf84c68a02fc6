#ifndef INGOT_GPU_VK_TESTING_VALIDATION_H_
#define INGOT_GPU_VK_TESTING_VALIDATION_H_

// A test program that links this runs Vulkan under Khronos's validation layer, with its checks of
// synchronization, and any warning or error fails the test. Without the layer, Vulkan does not
// start, unless INGOT_TEST_DEVICES is set: a machine with a GPU need not have it.
namespace ingot::vk {

// Of the instance that was made last.
bool IsValidating();

}  // namespace ingot::vk

#endif  // INGOT_GPU_VK_TESTING_VALIDATION_H_
