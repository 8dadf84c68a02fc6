load("@rules_cc//cc:defs.bzl", "cc_test")
load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.glsl"]),
    namespace = "ingot::glsl",
)

cc_library(
    name = "dialect",
    srcs = ["dialect.cc"],
    hdrs = ["dialect.h"],
    deps = [
        ":sources",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/task:dialect",
        "//gpu/common/task:kernel",
        "//gpu/common/task:kernel_writer",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_test(
    name = "dialect_test",
    srcs = ["dialect_test.cc"],
    deps = [
        "//gpu/backends:dialects",
        "//gpu/common/compiler:compile",
        "//gpu/testing:made_up_gpus",
        "//gpu/testing:networks",
        "//gpu/testing:outside_tools",
        "//serialization:plan",
        "@googletest//:gtest_main",
    ],
)
