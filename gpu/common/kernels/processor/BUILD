load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "wide_matmul",
    srcs = ["wide_matmul.cc"],
    hdrs = ["wide_matmul.h"],
    deps = [
        ":sources",
        ":wide_vectors",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/kernels/matmul",
        "//gpu/common/kernels/matmul:sources",
        "//gpu/common/kernels/matmul:tiling",
        "//gpu/common/target:vector_lanes",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:task_context",
        "//gpu/common/task:weight_packing",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "wide_depthwise",
    srcs = ["wide_depthwise.cc"],
    hdrs = ["wide_depthwise.h"],
    deps = [
        ":sources",
        ":wide_vectors",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:ops",
        "//gpu/common/target:vector_lanes",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:task_context",
        "//gpu/common/task:weight_packing",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "wide_vectors",
    hdrs = ["wide_vectors.h"],
    deps = [
        "//gpu/common/target:occupancy",
        "//gpu/common/task:arguments",
        "@abseil-cpp//absl/strings:strings",
    ],
)
