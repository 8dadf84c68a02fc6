load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "matrix_vector",
    srcs = ["matrix_vector.cc"],
    hdrs = ["matrix_vector.h"],
    deps = [
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/ir:ops",
        "//gpu/common/target:occupancy",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:quantized_tensor",
        "//gpu/common/task:task_context",
        "//gpu/common/task:weight_packing",
        "@abseil-cpp//absl/strings:strings",
    ],
)
