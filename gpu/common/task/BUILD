load("@rules_cc//cc:defs.bzl", "cc_test")
load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "accessor",
    srcs = ["accessor.cc"],
    hdrs = ["accessor.h"],
    deps = [
        ":index",
        ":kernel_writer",
        ":tensor_layout",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "arguments",
    srcs = ["arguments.cc"],
    hdrs = ["arguments.h"],
    deps = [
        ":dialect",
        ":kernel",
        ":kernel_writer",
        ":object_descriptor",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "buffer_descriptor",
    srcs = ["buffer_descriptor.cc"],
    hdrs = ["buffer_descriptor.h"],
    deps = [
        ":dialect",
        ":kernel",
        ":kernel_writer",
        ":object_descriptor",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "candidate",
    srcs = ["candidate.cc"],
    hdrs = ["candidate.h"],
    deps = [
        ":arguments",
        ":dialect",
        ":kernel",
        ":task_context",
        "//gpu/common/base:arithmetic",
        "//gpu/common/target:abilities",
        "//gpu/common/target:occupancy",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "coordinates",
    srcs = ["coordinates.cc"],
    hdrs = ["coordinates.h"],
    deps = [
        ":accessor",
        ":index",
        ":task",
        ":tensor_layout",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

cc_library(
    name = "dialect",
    hdrs = ["dialect.h"],
    deps = [
        ":kernel",
        "//gpu/common/base:bytes",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "expression_code",
    srcs = ["expression_code.cc"],
    hdrs = ["expression_code.h"],
    deps = [
        ":accessor",
        ":kernel_writer",
        ":sources",
        ":words",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:expression",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:scalar",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "index",
    srcs = ["index.cc"],
    hdrs = ["index.h"],
    deps = [
        "//gpu/common/ir:size",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "kernel",
    hdrs = ["kernel.h"],
    deps = [
        ":tensor_layout",
        "//gpu/common/base:bytes",
        "//gpu/common/base:tensor_type",
        "//gpu/common/target:abilities",
    ],
)

cc_library(
    name = "kernel_writer",
    srcs = ["kernel_writer.cc"],
    hdrs = ["kernel_writer.h"],
    deps = [
        ":dialect",
        ":index",
        ":kernel",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "lane_axis",
    srcs = ["lane_axis.cc"],
    hdrs = ["lane_axis.h"],
    deps = [
        ":coordinates",
        ":port_layout",
        ":task_context",
        ":tensor_layout",
    ],
)

cc_library(
    name = "object_descriptor",
    hdrs = ["object_descriptor.h"],
    deps = [
        ":kernel_writer",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "port_layout",
    srcs = ["port_layout.cc"],
    hdrs = ["port_layout.h"],
    deps = [
        ":tensor_layout",
        "//gpu/api:tensor_format",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:graph",
        "//gpu/common/passes:apply_formats",
        "//gpu/common/target:options",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "quantized_tensor",
    srcs = ["quantized_tensor.cc"],
    hdrs = ["quantized_tensor.h"],
    deps = [
        ":accessor",
        ":buffer_descriptor",
        ":index",
        ":kernel",
        ":kernel_writer",
        ":tensor_descriptor",
        ":tensor_layout",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "stored_tensor",
    srcs = ["stored_tensor.cc"],
    hdrs = ["stored_tensor.h"],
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
        ":words",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "task",
    hdrs = ["task.h"],
    deps = [
        ":tensor_layout",
        "//gpu/common/ir:graph",
    ],
)

cc_library(
    name = "task_context",
    srcs = ["task_context.cc"],
    hdrs = ["task_context.h"],
    deps = [
        ":accessor",
        ":coordinates",
        ":expression_code",
        ":index",
        ":quantized_tensor",
        ":stored_tensor",
        ":task",
        ":tensor_descriptor",
        ":tensor_layout",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/target:gpu_info",
        "//gpu/common/target:options",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "tensor_descriptor",
    srcs = ["tensor_descriptor.cc"],
    hdrs = ["tensor_descriptor.h"],
    deps = [
        ":accessor",
        ":index",
        ":kernel_writer",
        ":object_descriptor",
        ":tensor_layout",
        ":words",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "tensor_layout",
    srcs = ["tensor_layout.cc"],
    hdrs = ["tensor_layout.h"],
    deps = [
        ":index",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:value_type",
        "//gpu/common/target:occupancy",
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
    name = "weight_packing",
    srcs = ["weight_packing.cc"],
    hdrs = ["weight_packing.h"],
    deps = [
        ":task_context",
        ":tensor_layout",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:matching",
        "//gpu/common/ir:ops",
    ],
)

cc_test(
    name = "task_test",
    srcs = ["task_test.cc"],
    deps = [
        ":arguments",
        ":buffer_descriptor",
        ":candidate",
        ":dialect",
        ":index",
        ":stored_tensor",
        ":tensor_descriptor",
        ":tensor_layout",
        "//gpu/common/target:gpu_info",
        "//gpu/common/target:occupancy",
        "@abseil-cpp//absl/strings:strings",
        "@googletest//:gtest_main",
    ],
)

cc_library(
    name = "links",
    hdrs = ["links.h"],
    deps = [
        "//gpu/common/target:gpu_info",
        "//gpu/common/target:options",
    ],
)

cc_library(
    name = "words",
    hdrs = ["words.h"],
    deps = [
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)
