load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot::cl",
)

cc_library(
    name = "dialect",
    srcs = ["dialect.cc"],
    hdrs = ["dialect.h"],
    deps = [
        ":interface",
        ":sources",
        "//gpu/cl/nvidia:chain",
        "//gpu/cl/nvidia:hopper",
        "//gpu/common/base:tensor_type",
        "//gpu/common/target:extensions",
        "//gpu/common/task:dialect",
        "//gpu/common/task:kernel",
        "//gpu/common/task:kernel_writer",
        "//gpu/common/task:words",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "interface",
    srcs = ["interface.cc"],
    hdrs = ["interface.h"],
    deps = [
        "//gpu/cl/nvidia:hopper",
        "//gpu/cl/nvidia:sources",
        "//gpu/common/task:kernel",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/strings:strings",
    ],
)
