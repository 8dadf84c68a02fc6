load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "accessor",
    srcs = ["accessor.cc"],
    hdrs = ["accessor.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":index",
        ":kernel_writer",
        ":tensor_layout",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "arguments",
    srcs = ["arguments.cc"],
    hdrs = ["arguments.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":dialect",
        ":kernel",
        ":kernel_writer",
        ":object_descriptor",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "buffer_descriptor",
    srcs = ["buffer_descriptor.cc"],
    hdrs = ["buffer_descriptor.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":dialect",
        ":kernel",
        ":kernel_writer",
        ":object_descriptor",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "dialect",
    hdrs = ["dialect.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":gpu_info",
        ":kernel",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "gpu_info",
    srcs = ["gpu_info.cc"],
    hdrs = ["gpu_info.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//gpu/api:device_info",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "hopper",
    hdrs = ["hopper.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "index",
    srcs = ["index.cc"],
    hdrs = ["index.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "kernel",
    hdrs = ["kernel.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":tensor_layout",
        "//gpu/common/base:bytes",
        "//gpu/common/base:tensor_type",
    ],
)

cc_library(
    name = "kernel_writer",
    srcs = ["kernel_writer.cc"],
    hdrs = ["kernel_writer.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":dialect",
        ":index",
        ":kernel",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "object_descriptor",
    hdrs = ["object_descriptor.h"],
    deps = [
        ":kernel_writer",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "stored_tensor",
    srcs = ["stored_tensor.cc"],
    hdrs = ["stored_tensor.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":accessor",
        ":buffer_descriptor",
        ":index",
        ":kernel",
        ":kernel_writer",
        ":object_descriptor",
        ":tensor_descriptor",
        ":tensor_layout",
        ":texture_descriptor",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "subgroups",
    hdrs = ["subgroups.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [":gpu_info"],
)

cc_test(
    name = "task_test",
    srcs = ["task_test.cc"],
    deps = [
        ":arguments",
        ":buffer_descriptor",
        ":dialect",
        ":gpu_info",
        ":index",
        ":stored_tensor",
        ":tensor_descriptor",
        ":tensor_layout",
        ":work_group",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)

cc_library(
    name = "tensor_descriptor",
    srcs = ["tensor_descriptor.cc"],
    hdrs = ["tensor_descriptor.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":accessor",
        ":index",
        ":kernel_writer",
        ":object_descriptor",
        ":tensor_layout",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "tensor_layout",
    srcs = ["tensor_layout.cc"],
    hdrs = ["tensor_layout.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":index",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
    ],
)

cc_library(
    name = "texture_descriptor",
    hdrs = ["texture_descriptor.h"],
    deps = [
        ":kernel",
        ":kernel_writer",
        ":object_descriptor",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "work_group",
    srcs = ["work_group.cc"],
    hdrs = ["work_group.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":gpu_info",
        "//gpu/common/base:arithmetic",
    ],
)
