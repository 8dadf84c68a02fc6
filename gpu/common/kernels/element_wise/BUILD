load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "element_wise",
    srcs = ["element_wise.cc"],
    hdrs = ["element_wise.h"],
    deps = [
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:ops",
        "//gpu/common/target:occupancy",
        "//gpu/common/task:accessor",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:lane_axis",
        "//gpu/common/task:links",
        "//gpu/common/task:task_context",
        "@abseil-cpp//absl/strings:strings",
    ],
)
