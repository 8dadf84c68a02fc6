load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "dialect",
    srcs = ["dialect.cc"],
    hdrs = ["dialect.h"],
    visibility = ["//gpu:__subpackages__"],
    deps = [
        ":spirv",
        "//gpu/common/base:bytes",
        "//gpu/common/task:dialect",
        "//gpu/common/task:kernel",
        "//gpu/glsl:dialect",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "spirv",
    srcs = ["spirv.cc"],
    hdrs = ["spirv.h"],
    visibility = ["//gpu:__subpackages__"],
    deps = [
        "//gpu/common/base:bytes",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@glslang",
    ],
)
