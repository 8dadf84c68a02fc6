load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = [
    "//gpu/api/python:__pkg__",
    "//tools/cli:__pkg__",
])

cc_library(
    name = "batch",
    srcs = ["batch.cc"],
    hdrs = ["batch.h"],
    deps = [
        "//gpu/api:compiler",
        "//gpu/api:runtime",
        "//gpu/api:runtime_core",
        "//gpu/api:tensor",
        "//gpu/common/base:bytes",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:size",
        "//gpu/common/ir:symbols",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:value_type",
        "//serialization:plan",
        "//serialization:run_sizes",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "probes",
    srcs = ["probes.cc"],
    hdrs = ["probes.h"],
    deps = [
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:expression",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
        "@abseil-cpp//absl/strings:strings",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "verify",
    srcs = ["verify.cc"],
    hdrs = ["verify.h"],
    deps = [
        ":batch",
        ":probes",
        "//gpu/api:compile_request",
        "//gpu/api:compiler",
        "//gpu/api:runtime",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/import",
        "//gpu/common/ir:expression",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:size",
        "//gpu/common/ir:symbols",
        "//gpu/common/ir:tensor",
        "//gpu/common/target:gpu_info",
        "//serialization:plan",
        "//serialization:plan_file",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/strings:strings",
        "@abseil-cpp//absl/types:span",
    ],
)
