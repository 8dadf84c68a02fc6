load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "assemble",
    srcs = ["assemble.cc"],
    hdrs = ["assemble.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":packing",
        ":placement",
        ":programs",
        ":schedule",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/kernels:candidate",
        "//gpu/common/kernels:port_layout",
        "//gpu/common/passes:task_limits",
        "//gpu/common/task:dialect",
        "//serialization:plan",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "chaining",
    srcs = ["chaining.cc"],
    hdrs = ["chaining.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":programs",
        ":schedule",
        ":target",
        ":trials",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:hash",
        "//gpu/common/base:status_macros",
        "//gpu/common/kernels:candidate",
        "//gpu/common/passes:task_limits",
        "//gpu/common/task:dialect",
        "//gpu/common/task:gpu_info",
        "//gpu/common/task:kernel",
        "//serialization:plan",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "compile",
    srcs = ["compile.cc"],
    hdrs = ["compile.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":assemble",
        ":chaining",
        ":options",
        ":schedule",
        ":target",
        ":tuner",
        "//gpu/common/base:status_macros",
        "//gpu/common/ir:graph",
        "//serialization:plan",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "options",
    srcs = ["options.cc"],
    hdrs = ["options.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//gpu/api:tensor_format",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "packing",
    srcs = ["packing.cc"],
    hdrs = ["packing.h"],
    deps = [
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:bytes",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:scalar",
        "//gpu/common/ir:tensor",
        "//gpu/common/kernels:quantized_tensor",
        "//gpu/common/task:index",
        "//gpu/common/task:kernel",
        "//gpu/common/task:tensor_layout",
        "//serialization:plan",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "placement",
    srcs = ["placement.cc"],
    hdrs = ["placement.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//serialization:plan",
    ],
)

cc_library(
    name = "programs",
    srcs = ["programs.cc"],
    hdrs = ["programs.h"],
    deps = [
        "//gpu/common/base:hash",
        "//gpu/common/task:dialect",
        "//gpu/common/task:gpu_info",
        "//gpu/common/task:kernel",
        "//serialization:plan",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "schedule",
    srcs = ["schedule.cc"],
    hdrs = ["schedule.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":options",
        "//gpu/common/base:status_macros",
        "//gpu/common/ir:graph",
        "//gpu/common/kernels:task",
        "//gpu/common/kernels:task_context",
        "//gpu/common/passes",
        "//gpu/common/passes:apply_formats",
        "//gpu/common/passes:choose_layouts",
        "//gpu/common/passes:find_wide_values",
        "//gpu/common/passes:form_tasks",
        "//gpu/common/passes:task_limits",
        "//gpu/common/task:gpu_info",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "target",
    hdrs = ["target.h"],
    deps = [
        "//gpu/common/runtime:device",
        "//gpu/common/task:dialect",
        "//gpu/common/task:gpu_info",
    ],
)

cc_library(
    name = "trials",
    srcs = ["trials.cc"],
    hdrs = ["trials.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":packing",
        ":programs",
        "//gpu/common/base:parallel",
        "//gpu/common/base:status_macros",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:scalar",
        "//gpu/common/ir:tensor",
        "//gpu/common/runtime:device",
        "//gpu/common/runtime:executable",
        "//gpu/common/runtime:executor",
        "//gpu/common/task:dialect",
        "//gpu/common/task:kernel",
        "//serialization:plan",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "tuner",
    srcs = ["tuner.cc"],
    hdrs = ["tuner.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":options",
        ":schedule",
        ":target",
        ":trials",
        "//gpu/common/base:hash",
        "//gpu/common/base:status_macros",
        "//gpu/common/kernels:candidate",
        "//gpu/common/task:subgroups",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)
