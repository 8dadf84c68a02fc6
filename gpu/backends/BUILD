load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "backends",
    srcs = ["backends.cc"],
    hdrs = ["backends.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//gpu/cl:device",
        "//gpu/common/runtime:backend",
    ],
)
