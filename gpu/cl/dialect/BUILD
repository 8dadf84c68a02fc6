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
        ":sources",
        "//gpu/cl/nvidia:hopper",
        "//gpu/cl/nvidia:sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/target:extensions",
        "//gpu/common/task:dialect",
        "//gpu/common/task:kernel",
        "//gpu/common/task:kernel_writer",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)
