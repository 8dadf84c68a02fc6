load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//gpu:__subpackages__"])

cc_library(
    name = "device",
    hdrs = ["device.h"],
    deps = [
        "//gpu/common/base:bytes",
        "//gpu/common/task:gpu_info",
        "//serialization:plan",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)
