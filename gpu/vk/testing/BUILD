load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "validation",
    testonly = True,
    srcs = ["validation.cc"],
    hdrs = ["validation.h"],
    visibility = ["//gpu:__subpackages__"],
    deps = [
        "//gpu/vk:driver",
        "@googletest//:gtest",
    ],
    alwayslink = True,
)
