load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "gpu_info",
    srcs = ["gpu_info.cc"],
    hdrs = ["gpu_info.h"],
    visibility = ["//:__subpackages__"],
    deps = ["@abseil-cpp//absl/strings"],
)
