load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_test(
    name = "candidates_test",
    size = "large",
    srcs = ["candidates_test.cc"],
    deps = [
        ":harness",
        "//gpu/common/ir:ops",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)

cc_library(
    name = "harness",
    testonly = True,
    srcs = ["harness.cc"],
    hdrs = ["harness.h"],
    deps = [
        "//gpu/backends",
        "//gpu/cl/dialect",
        "//gpu/common/base:tensor_type",
        "//gpu/common/compiler:assemble",
        "//gpu/common/compiler:compile",
        "//gpu/common/compiler:options",
        "//gpu/common/compiler:schedule",
        "//gpu/common/compiler:tuner",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:tensor",
        "//gpu/common/kernels:candidate",
        "//gpu/common/runtime:backend",
        "//gpu/common/runtime:device",
        "//gpu/common/runtime:executable",
        "//gpu/common/runtime:executor",
        "//gpu/common/task:dialect",
        "//gpu/common/task:gpu_info",
        "//gpu/gl/dialect",
        "//serialization:plan",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
    ],
)

cc_test(
    name = "primitives_test",
    size = "large",
    srcs = ["primitives_test.cc"],
    deps = [
        ":harness",
        "//gpu/common/ir:ops",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)
