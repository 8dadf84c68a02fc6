load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "scatter",
    srcs = ["scatter.cc"],
    hdrs = ["scatter.h"],
    deps = [
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/kernels/reduction:combine",
        "//gpu/common/kernels/reduction:sort",
        "//gpu/common/kernels/reduction:sources",
        "//gpu/common/target:gpu_info",
        "//gpu/common/target:occupancy",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:task_context",
        "@abseil-cpp//absl/strings:strings",
    ],
)
