load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "plan",
    hdrs = ["plan.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//gpu/common/base:bytes",
        "//gpu/common/base:tensor_type",
        "//gpu/common/task:gpu_info",
    ],
)
