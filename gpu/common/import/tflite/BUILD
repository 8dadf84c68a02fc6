load("//tools/bazel:cc.bzl", "cc_library")
load("//tools/bazel:flatbuffers.bzl", "flatbuffer_library")

flatbuffer_library(
    name = "schema",
    src = "schema.fbs",
    visibility = ["//gpu/common/import:__pkg__"],
)

cc_library(
    name = "tensors",
    srcs = ["tensors.cc"],
    hdrs = ["tensors.h"],
    deps = [
        ":schema",
        "//gpu/common/base:bytes",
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
        "detection_operator.cc",
        "layer_operators.cc",
        "math_operators.cc",
        "movement_operators.cc",
        "recurrent_operators.cc",
    ],
    hdrs = ["node.h"],
    # FlexBuffers would otherwise need a library, only to parse numbers that we never give it.
    local_defines = ["FLATBUFFERS_LOCALE_INDEPENDENT=0"],
    deps = [
        ":schema",
        ":tensors",
        "//gpu/common/base:tensor_type",
        "//gpu/common/import/lower:formulas",
        "//gpu/common/import/lower:movement",
        "//gpu/common/import/lower:operands",
        "//gpu/common/import/lower:ratio",
        "//gpu/common/import/lower:recurrent",
        "//gpu/common/import/lower:resize",
        "//gpu/common/import/lower:value",
        "//gpu/common/import/lower:windows",
        "//gpu/common/ir:expression",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:scalar",
        "//gpu/common/ir:size",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:type_check",
        "//gpu/common/ir:value_type",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
        "@flatbuffers//:runtime_cc",
    ],
)

cc_library(
    name = "frame",
    srcs = ["frame.cc"],
    hdrs = ["frame.h"],
    deps = [
        ":operators",
        ":schema",
        ":tensors",
        "//gpu/common/base:bytes",
        "//gpu/common/base:tensor_type",
        "//gpu/common/import:limits",
        "//gpu/common/import:refusal",
        "//gpu/common/import:source_model",
        "//gpu/common/import/lower:formulas",
        "//gpu/common/import/lower:operands",
        "//gpu/common/import/lower:value",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:type_check",
        "//gpu/common/ir:value_type",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
        "@flatbuffers//:runtime_cc",
    ],
)

cc_library(
    name = "importer",
    srcs = ["importer.cc"],
    hdrs = ["importer.h"],
    visibility = [
        "//gpu/common/import:__pkg__",
        "//tools/conformance:__pkg__",
    ],
    deps = [
        ":frame",
        ":operators",
        ":schema",
        ":tensors",
        "//gpu/common/base:bytes",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/import:limits",
        "//gpu/common/import:refusal",
        "//gpu/common/import:source_model",
        "//gpu/common/ir:graph",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/types:span",
        "@flatbuffers//:runtime_cc",
    ],
)
