load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "recurrent",
    srcs = ["recurrent.cc"],
    hdrs = ["recurrent.h"],
    deps = [
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/target:gpu_info",
        "//gpu/common/target:occupancy",
        "//gpu/common/task:accessor",
        "//gpu/common/task:arguments",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:candidate",
        "//gpu/common/task:expression_code",
        "//gpu/common/task:object_descriptor",
        "//gpu/common/task:task_context",
        "//gpu/common/task:tensor_layout",
        "//gpu/common/task:weight_packing",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)
