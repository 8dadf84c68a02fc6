load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "samples",
    srcs = ["samples.cc"],
    hdrs = ["samples.h"],
    deps = [
        "//gpu/common/base:bytes",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/compiler:target",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:size",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:value_type",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "calibrate",
    srcs = ["calibrate.cc"],
    hdrs = ["calibrate.h"],
    deps = [
        ":samples",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:parallel",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/compiler:target",
        "//gpu/common/fusion:estimates",
        "//gpu/common/fusion:find_wide_values",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:scalar",
        "//gpu/common/ir:tensor",
        "//gpu/common/passes",
        "//gpu/common/target:options",
        "//gpu/common/task",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/strings:string_view",
    ],
)
