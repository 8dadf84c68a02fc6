load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot::cl",
)

cc_library(
    name = "dialect",
    srcs = ["dialect.cc"],
    hdrs = ["dialect.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":sources",
        "//gpu/common/base:tensor_type",
        "//gpu/common/task:dialect",
        "//gpu/common/task:hopper",
        "//gpu/common/task:kernel",
        "//gpu/common/task:kernel_writer",
        "//gpu/common/task:subgroups",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)
