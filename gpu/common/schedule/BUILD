load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "chains",
    srcs = ["chains.cc"],
    hdrs = ["chains.h"],
    deps = [
        "//gpu/common/base:arithmetic",
        "//gpu/common/target:gpu_info",
        "//gpu/common/task:kernel",
        "//gpu/common/task:links",
    ],
)

cc_library(
    name = "lifetimes",
    srcs = ["lifetimes.cc"],
    hdrs = ["lifetimes.h"],
    deps = [
        ":placement",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/fusion:task_limits",
        "//gpu/common/ir:graph",
    ],
)

cc_library(
    name = "placement",
    srcs = ["placement.cc"],
    hdrs = ["placement.h"],
    deps = [
        "//gpu/api:tensor",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/task:tensor_layout",
    ],
)

cc_library(
    name = "size_classes",
    srcs = ["size_classes.cc"],
    hdrs = ["size_classes.h"],
    deps = [
        "//gpu/common/base:status_macros",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:size",
        "//gpu/common/ir:symbols",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_test(
    name = "schedule_test",
    srcs = ["schedule_test.cc"],
    deps = [
        ":chains",
        ":placement",
        "//gpu/common/target:abilities",
        "//gpu/common/task:kernel",
        "//gpu/testing:made_up_gpus",
        "@googletest//:gtest_main",
    ],
)

cc_library(
    name = "blocks",
    srcs = ["blocks.cc"],
    hdrs = ["blocks.h"],
    deps = [
        "//gpu/common/base:status_macros",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:conditions",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:statement",
        "//gpu/common/ir:symbols",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "one_step",
    srcs = ["one_step.cc"],
    hdrs = ["one_step.h"],
    deps = [
        ":size_classes",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:symbols",
        "@abseil-cpp//absl/status:statusor",
    ],
)
