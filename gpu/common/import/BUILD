load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "source_model",
    srcs = ["source_model.cc"],
    hdrs = [
        "import_options.h",
        "model_file.h",
        "source_model.h",
    ],
    visibility = [
        ":__subpackages__",
        "//tools/conformance:__pkg__",
    ],
    deps = [
        ":refusal",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:size",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:type_check",
        "//gpu/common/ir:value_type",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "refusal",
    srcs = ["refusal.cc"],
    hdrs = ["refusal.h"],
    visibility = [":__subpackages__"],
    deps = [
        "//gpu/common/ir:graph",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "feeds",
    srcs = ["feeds.cc"],
    hdrs = ["feeds.h"],
    deps = [
        ":input_sizes",
        ":refusal",
        ":source_model",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:type_check",
        "//gpu/common/ir:value_type",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "limits",
    hdrs = ["limits.h"],
    visibility = [":__subpackages__"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "batch",
    srcs = ["batch.cc"],
    hdrs = ["batch.h"],
    deps = [
        ":source_model",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:conditions",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:size",
        "//gpu/common/ir:value_type",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "keep_last",
    srcs = ["keep_last.cc"],
    hdrs = ["keep_last.h"],
    deps = [
        ":port_names",
        ":source_model",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "import",
    srcs = ["import.cc"],
    hdrs = ["import.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":batch",
        ":equal_sizes",
        ":feeds",
        ":keep_last",
        ":port_names",
        ":refusal",
        ":source_model",
        ":state_pairs",
        "//gpu/common/base:lookalike",
        "//gpu/common/base:status_macros",
        "//gpu/common/import/onnx:importer",
        "//gpu/common/import/tflite:importer",
        "//gpu/common/ir:graph",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_test(
    name = "import_test",
    srcs = [
        "batch_test.cc",
        "input_sizes_test.cc",
        "onnx_test.cc",
        "tflite_sizes_test.cc",
        "tflite_test.cc",
    ],
    deps = [
        ":import",
        ":input_sizes",
        ":refusal",
        ":size_formula",
        ":source_model",
        ":test_models",
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:tensor_type",
        "//gpu/common/base:testing",
        "//gpu/common/import/tflite:schema",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:size",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:value_type",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
        "@googletest//:gtest_main",
        "@protozero",
    ],
)

cc_library(
    name = "size_formula",
    srcs = ["size_formula.cc"],
    hdrs = ["size_formula.h"],
    deps = [
        ":limits",
        "//gpu/common/import/lower:ratio",
        "//gpu/common/ir:size",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "equal_sizes",
    srcs = ["equal_sizes.cc"],
    hdrs = ["equal_sizes.h"],
    visibility = ["//tools/conformance:__pkg__"],
    deps = [
        ":refusal",
        ":source_model",
        "//gpu/common/base:status_macros",
        "//gpu/common/ir:conditions",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:size",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "input_sizes",
    srcs = ["input_sizes.cc"],
    hdrs = ["input_sizes.h"],
    deps = [
        ":refusal",
        ":size_formula",
        ":source_model",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:size",
        "//gpu/common/ir:type_check",
        "//gpu/common/ir:value_type",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "functions",
    srcs = ["functions.cc"],
    hdrs = ["functions.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":import",
        ":port_names",
        ":source_model",
        ":state_pairs",
        "//gpu/common/base:status_macros",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "state_pairs",
    srcs = ["state_pairs.cc"],
    hdrs = ["state_pairs.h"],
    deps = [
        ":port_names",
        ":source_model",
        "//gpu/common/base:status_macros",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:value_type",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "port_names",
    hdrs = ["port_names.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [":source_model"],
)

cc_library(
    name = "test_models",
    testonly = True,
    hdrs = [
        "test_models.h",
        "tflite_test_writer.h",
    ],
    visibility = ["//gpu:__subpackages__"],
    deps = [
        ":import",
        "//gpu/common/base:bytes",
        "//gpu/common/base:tensor_type",
        "//gpu/common/base:testing",
        "//gpu/common/import/tflite:schema",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:size",
        "//gpu/common/ir:tensor",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
        "@flatbuffers//:runtime_cc",
        "@googletest//:gtest",
    ],
)
