load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "combine",
    hdrs = ["combine.h"],
    deps = [
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:ops",
        "//gpu/common/task:arguments",
    ],
)

cc_library(
    name = "reduction",
    srcs = ["reduction.cc"],
    hdrs = ["reduction.h"],
    deps = [
        ":combine",
        ":sort",
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:ops",
        "//gpu/common/target:occupancy",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:kernel_writer",
        "//gpu/common/task:lane_axis",
        "//gpu/common/task:task_context",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "sort",
    srcs = ["sort.cc"],
    hdrs = ["sort.h"],
    deps = [
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/target:gpu_info",
        "//gpu/common/target:occupancy",
        "//gpu/common/task:arguments",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:task_context",
        "@abseil-cpp//absl/strings:strings",
    ],
)
