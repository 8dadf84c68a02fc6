load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/bazel:pytest.bzl", "pytest_test")

exports_files(
    ["saved_cases.tar.xz"],
    visibility = ["//tools/fuzz:__pkg__"],
)

# With a device's name in place of `cpu`, the same binary runs the cases there.
cc_test(
    name = "onnx_node_tests",
    srcs = ["onnx_node_tests.cc"],
    args = [
        "/usr/share/libonnx-testdata/data/node",
        "cpu",
        "856",
    ],
    deps = [
        "//gpu/api:compiler",
        "//gpu/api:runtime",
        "//gpu/api:tensor",
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:status_macros",
        "//gpu/common/import",
        "//gpu/common/import/onnx:proto",
        "//gpu/common/import/onnx:tensors",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:tensor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_test(
    name = "operator_list",
    srcs = ["operator_list.cc"],
    data = ["//docs:operators.md"],
    deps = [
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:status_macros",
        "//gpu/common/import:source_model",
        "//gpu/common/import/onnx:importer",
        "//gpu/common/import/tflite:importer",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

pytest_test(
    name = "saved_cases_test",
    srcs = [
        "cases.py",
        "run_cases.py",
        "saved_cases_test.py",
    ],
    data = [
        "saved_cases.tar.xz",
        "//docs:operators.md",
        "//tools/cli:ingot",
    ],
)

cc_test(
    name = "varying_sizes_test",
    srcs = ["varying_sizes_test.cc"],
    data = ["saved_cases.tar.xz"],
    deps = [
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/base:testing",
        "//gpu/common/import",
        "//gpu/common/import:equal_sizes",
        "//gpu/common/import:source_model",
        "//gpu/common/import/onnx:importer",
        "//gpu/common/import/onnx:proto",
        "//gpu/common/import/onnx:tensors",
        "//gpu/common/import/tflite:importer",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:size",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:value_type",
        "//tools/cli:npy",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
        "@googletest//:gtest_main",
    ],
)
