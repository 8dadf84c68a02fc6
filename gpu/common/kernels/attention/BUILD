load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "attention",
    srcs = ["attention.cc"],
    hdrs = ["attention.h"],
    deps = [
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/ir:ops",
        "//gpu/common/kernels/matmul",
        "//gpu/common/kernels/matmul:sources",
        "//gpu/common/kernels/matmul:tiling",
        "//gpu/common/target:occupancy",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:task_context",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "split_keys",
    srcs = ["split_keys.cc"],
    hdrs = ["split_keys.h"],
    deps = [
        ":attention",
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/ir:ops",
        "//gpu/common/target:occupancy",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:coordinates",
        "//gpu/common/task:task_context",
        "@abseil-cpp//absl/strings:strings",
    ],
)
