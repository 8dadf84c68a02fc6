load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "options",
    srcs = ["options.cc"],
    hdrs = ["options.h"],
    visibility = ["//gpu:__subpackages__"],
    deps = ["@abseil-cpp//absl/strings"],
)
