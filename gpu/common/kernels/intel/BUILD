load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "subgroup_matmul",
    srcs = ["subgroup_matmul.cc"],
    hdrs = ["subgroup_matmul.h"],
    deps = [
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/kernels/matmul:sources",
        "//gpu/common/kernels/matmul:tiling",
        "//gpu/common/target:extensions",
        "//gpu/common/task:candidate",
        "//gpu/common/task:task_context",
        "//gpu/common/task:weight_packing",
        "@abseil-cpp//absl/strings:strings",
    ],
)
