load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_test(
    name = "candidates_test",
    size = "large",
    srcs = ["candidates_test.cc"],
    shard_count = 4,
    deps = [
        ":harness",
        "//gpu/common/ir:ops",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)

cc_library(
    name = "conditioning",
    testonly = True,
    hdrs = ["conditioning.h"],
    deps = [
        ":dice",
        ":harness",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
    ],
)

cc_library(
    name = "dice",
    testonly = True,
    hdrs = ["dice.h"],
)

cc_test(
    name = "formats_test",
    size = "large",
    srcs = ["formats_test.cc"],
    deps = [
        ":harness",
        ":networks",
        "//gpu/api:tensor_format",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:testing",
        "//gpu/common/compiler:compile",
        "//gpu/common/ir:interpreter",
        "//gpu/common/runtime:executable",
        "//gpu/common/runtime:executor",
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
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//gpu/backends",
        "//gpu/backends:dialects",
        "//gpu/common/base:tensor_type",
        "//gpu/common/compiler:assemble",
        "//gpu/common/compiler:compile",
        "//gpu/common/compiler/tuning:tuner",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:tensor",
        "//gpu/common/kernels:families",
        "//gpu/common/runtime:backend",
        "//gpu/common/runtime:device",
        "//gpu/common/runtime:executable",
        "//gpu/common/runtime:executor",
        "//gpu/common/target:gpu_info",
        "//gpu/common/target:options",
        "//gpu/common/task:candidate",
        "//serialization:plan",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
    ],
)

cc_library(
    name = "made_up_gpus",
    testonly = True,
    hdrs = ["made_up_gpus.h"],
    deps = [
        "//gpu/common/target:gpu_info",
    ],
)

cc_library(
    name = "networks",
    testonly = True,
    hdrs = ["networks.h"],
    deps = [
        ":harness",
        "//gpu/common/ir:ops",
    ],
)

cc_test(
    name = "options_test",
    size = "large",
    srcs = ["options_test.cc"],
    deps = [
        ":harness",
        ":networks",
        "//gpu/common/compiler:assemble",
        "//gpu/common/compiler:chaining",
        "//gpu/common/compiler:compile",
        "//gpu/common/compiler/tuning:tuner",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:ops",
        "//gpu/common/kernels:families",
        "//gpu/common/target:options",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "other_gpus_test",
    size = "large",
    srcs = ["other_gpus_test.cc"],
    deps = [
        ":harness",
        ":made_up_gpus",
        ":networks",
        "//gpu/cl/nvidia:hopper",
        "//gpu/common/base:file",
        "//gpu/common/compiler:assemble",
        "//gpu/common/compiler:chaining",
        "//gpu/common/compiler:compile",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/kernels:families",
        "//gpu/common/task:candidate",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "passes_test",
    size = "large",
    srcs = ["passes_test.cc"],
    deps = [
        ":harness",
        ":made_up_gpus",
        "//gpu/common/base:testing",
        "//gpu/common/compiler:compile",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/passes",
        "//gpu/common/schedule:placement",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "primitives_test",
    size = "large",
    srcs = ["primitives_test.cc"],
    deps = [
        ":harness",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:ops",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)

cc_library(
    name = "random_layers",
    testonly = True,
    hdrs = ["random_layers.h"],
    deps = [
        ":dice",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
    ],
)

cc_library(
    name = "random_graph",
    testonly = True,
    srcs = ["random_graph.cc"],
    hdrs = ["random_graph.h"],
    deps = [
        ":conditioning",
        ":dice",
        ":random_layers",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
        "//gpu/common/ir:type_check",
        "@abseil-cpp//absl/strings",
    ],
)

cc_test(
    name = "random_graphs_test",
    size = "large",
    srcs = ["random_graphs_test.cc"],
    deps = [
        ":harness",
        ":made_up_gpus",
        ":random_graph",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:testing",
        "//gpu/common/compiler:assemble",
        "//gpu/common/compiler:compile",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/kernels:families",
        "//gpu/common/task:candidate",
        "//serialization:validate",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "subgroups_test",
    size = "large",
    srcs = ["subgroups_test.cc"],
    deps = [
        ":harness",
        "//gpu/common/compiler:compile",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:ops",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "weights_test",
    size = "large",
    srcs = ["weights_test.cc"],
    deps = [
        ":dice",
        ":harness",
        "//gpu/common/compiler:compile",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:ops",
        "//gpu/common/passes",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
        "@googletest//:gtest_main",
    ],
)
