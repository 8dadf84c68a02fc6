load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//gpu:__subpackages__"])

cc_library(
    name = "backends",
    srcs = ["backends.cc"],
    hdrs = ["backends.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//gpu/cl:device",
        "//gpu/common/runtime:backend",
        "//gpu/gl:device",
    ],
)

cc_library(
    name = "backends_cl",
    srcs = ["backends_cl.cc"],
    hdrs = ["backends.h"],
    deps = [
        "//gpu/cl:device",
        "//gpu/common/runtime:backend",
    ],
)

cc_library(
    name = "backends_gl",
    srcs = ["backends_gl.cc"],
    hdrs = ["backends.h"],
    deps = [
        "//gpu/common/runtime:backend",
        "//gpu/gl:device",
    ],
)
