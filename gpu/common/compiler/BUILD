load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

cc_library(
    name = "assemble",
    srcs = ["assemble.cc"],
    hdrs = ["assemble.h"],
    deps = [
        ":constant_pool",
        ":packing",
        ":programs",
        ":size_table",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/fusion:task_limits",
        "//gpu/common/kernels/element_wise",
        "//gpu/common/schedule:lifetimes",
        "//gpu/common/schedule:placement",
        "//gpu/common/task:candidate",
        "//gpu/common/task:dialect",
        "//gpu/common/task:port_layout",
        "//serialization:plan",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "chaining",
    srcs = ["chaining.cc"],
    hdrs = ["chaining.h"],
    deps = [
        ":packing",
        ":programs",
        ":size_table",
        "//gpu/common/base:status_macros",
        "//gpu/common/kernels/element_wise",
        "//gpu/common/schedule:chains",
        "//gpu/common/target:gpu_info",
        "//gpu/common/task:candidate",
        "//gpu/common/task:dialect",
        "//gpu/common/task:kernel",
        "//serialization:plan",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "compile",
    srcs = ["compile.cc"],
    hdrs = ["compile.h"],
    deps = [
        ":assemble",
        ":chaining",
        ":constant_pool",
        ":link",
        ":state",
        ":target",
        "//gpu/common/base:status_macros",
        "//gpu/common/compiler/calibration:calibrate",
        "//gpu/common/compiler/tuning:tuner",
        "//gpu/common/fusion:check_formats",
        "//gpu/common/fusion:find_wide_values",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/fusion:task_limits",
        "//gpu/common/import",
        "//gpu/common/ir:graph",
        "//gpu/common/kernels:families",
        "//gpu/common/passes",
        "//gpu/common/passes:apply_formats",
        "//gpu/common/schedule:blocks",
        "//gpu/common/schedule:size_classes",
        "//gpu/common/target:options",
        "//serialization:plan",
        "//serialization:validate",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "packing",
    srcs = ["packing.cc"],
    hdrs = ["packing.h"],
    deps = [
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:bytes",
        "//gpu/common/base:pages",
        "//gpu/common/base:parallel",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:scalar",
        "//gpu/common/ir:tensor",
        "//gpu/common/schedule:placement",
        "//gpu/common/task:index",
        "//gpu/common/task:kernel",
        "//gpu/common/task:quantized_tensor",
        "//gpu/common/task:tensor_layout",
        "//serialization:plan",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "programs",
    srcs = ["programs.cc"],
    hdrs = ["programs.h"],
    deps = [
        ":size_table",
        "//gpu/common/base:hash",
        "//gpu/common/task:dialect",
        "//gpu/common/task:kernel",
        "//serialization:plan",
        "@abseil-cpp//absl/strings:strings",
    ],
)

cc_library(
    name = "target",
    hdrs = ["target.h"],
    deps = [
        "//gpu/common/ir:graph",
        "//gpu/common/ir:tensor",
        "//gpu/common/runtime:device",
        "//gpu/common/runtime:executable",
        "//gpu/common/target:gpu_info",
        "//gpu/common/task:dialect",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "size_table",
    srcs = ["size_table.cc"],
    hdrs = ["size_table.h"],
    deps = [
        "//gpu/common/ir:graph",
        "//gpu/common/ir:size",
        "//serialization:plan",
    ],
)

cc_library(
    name = "constant_pool",
    srcs = ["constant_pool.cc"],
    hdrs = ["constant_pool.h"],
    deps = [
        ":packing",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:bytes",
        "//gpu/common/base:hash",
        "//gpu/common/base:pages",
        "//gpu/common/base:parallel",
        "//gpu/common/base:status_macros",
        "//gpu/common/ir:graph",
        "//gpu/common/schedule:placement",
        "//gpu/common/task:kernel",
        "//serialization:plan",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "link",
    srcs = ["link.cc"],
    hdrs = ["link.h"],
    deps = [
        ":size_table",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:statement",
        "//gpu/common/schedule:blocks",
        "//gpu/common/schedule:size_classes",
        "//serialization:plan",
    ],
)

cc_test(
    name = "compiler_test",
    srcs = [
        "chaining_test.cc",
        "compile_test.cc",
        "packing_test.cc",
        "sizes_test.cc",
        "tuning_test.cc",
    ],
    deps = [
        ":assemble",
        ":chaining",
        ":compile",
        ":packing",
        ":target",
        "//gpu/backends:dialects",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:testing",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
        "//gpu/common/runtime:executable",
        "//gpu/common/task:candidate",
        "//gpu/common/task:tensor_layout",
        "//gpu/testing:best_guesses",
        "//gpu/testing:fake_device",
        "//gpu/testing:made_up_gpus",
        "//gpu/testing:networks",
        "//gpu/testing:test_graph",
        "//serialization:expressions",
        "//serialization:plan",
        "//serialization:validate",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:strings",
        "@googletest//:gtest_main",
    ],
)

cc_library(
    name = "functions",
    srcs = ["functions.cc"],
    hdrs = ["functions.h"],
    deps = [
        ":compile",
        ":constant_pool",
        ":target",
        "//gpu/common/base:status_macros",
        "//gpu/common/import",
        "//gpu/common/import:functions",
        "//gpu/common/import:port_names",
        "//gpu/common/target:options",
        "//serialization:plan",
        "//serialization:validate",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "state",
    srcs = ["state.cc"],
    hdrs = ["state.h"],
    deps = [
        "//gpu/common/base:tensor_type",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/target:options",
        "//serialization:plan",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)
