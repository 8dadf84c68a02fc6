load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = [
    "//gpu/common/import:__pkg__",
    "//tools/conformance:__pkg__",
])

cc_library(
    name = "proto",
    srcs = ["proto.cc"],
    hdrs = ["proto.h"],
    deps = [
        "//gpu/common/import:limits",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/types:span",
        "@protozero",
    ],
)

cc_library(
    name = "tensors",
    srcs = ["tensors.cc"],
    hdrs = ["tensors.h"],
    deps = [
        ":proto",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:lookalike",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/import:source_model",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:type_check",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "operators",
    srcs = [
        "attention_operators.cc",
        "math_operators.cc",
        "movement_operators.cc",
        "node.cc",
        "quantized_operators.cc",
        "reduction_operators.cc",
        "sampling_operators.cc",
        "sequence_operators.cc",
        "window_operators.cc",
    ],
    hdrs = ["node.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":proto",
        ":tensors",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:bytes",
        "//gpu/common/base:tensor_type",
        "//gpu/common/import:limits",
        "//gpu/common/import/lower:einsum",
        "//gpu/common/import/lower:formulas",
        "//gpu/common/import/lower:movement",
        "//gpu/common/import/lower:operands",
        "//gpu/common/import/lower:recurrent",
        "//gpu/common/import/lower:value",
        "//gpu/common/import/lower:windows",
        "//gpu/common/ir:expression",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:type_check",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "node_order",
    srcs = ["node_order.cc"],
    hdrs = ["node_order.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":proto",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "frame",
    srcs = ["frame.cc"],
    hdrs = ["frame.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":operators",
        ":proto",
        ":tensors",
        "//gpu/common/base:tensor_type",
        "//gpu/common/import:limits",
        "//gpu/common/import:refusal",
        "//gpu/common/import:source_model",
        "//gpu/common/import/lower:operands",
        "//gpu/common/import/lower:value",
        "//gpu/common/ir:graph",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "importer",
    srcs = ["importer.cc"],
    hdrs = ["importer.h"],
    deps = [
        ":frame",
        ":node_order",
        ":operators",
        ":proto",
        ":tensors",
        "//gpu/common/base:bytes",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/import:refusal",
        "//gpu/common/import:source_model",
        "//gpu/common/ir:graph",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/types:span",
    ],
)
