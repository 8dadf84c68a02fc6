load("//tools/bazel:cc.bzl", "cc_library")

cc_library(
    name = "passes",
    srcs = [
        "add_bias.cc",
        "compress_weights.cc",
        "fold_constants.cc",
        "fuse_element_wise.cc",
        "hoist_scales.cc",
        "lower_to_kernels.cc",
        "merge_padding.cc",
        "merge_siblings.cc",
        "recognize_composites.cc",
        "remove_no_ops.cc",
        "separate_outputs.cc",
        "use_winograd.cc",
    ],
    hdrs = ["passes.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":fold_quantized",
        ":lower_windows",
        ":patterns",
        ":rewrite",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:bytes",
        "//gpu/common/base:parallel",
        "//gpu/common/base:status_macros",
        "//gpu/common/ir:cost",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:matching",
        "//gpu/common/ir:scalar",
        "//gpu/common/task:gpu_info",
        "//gpu/common/task:work_group",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "apply_formats",
    srcs = ["apply_formats.cc"],
    hdrs = ["apply_formats.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//gpu/api:tensor_format",
        "//gpu/common/base:status_macros",
        "//gpu/common/compiler:options",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/kernels:port_layout",
        "//gpu/common/task:gpu_info",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "choose_layouts",
    srcs = ["choose_layouts.cc"],
    hdrs = ["choose_layouts.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":rewrite",
        ":task_limits",
        "//gpu/common/compiler:options",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/kernels:candidate",
        "//gpu/common/kernels:coordinates",
        "//gpu/common/kernels:port_layout",
        "//gpu/common/kernels:task",
        "//gpu/common/kernels:task_context",
        "//gpu/common/task:gpu_info",
        "//gpu/common/task:stored_tensor",
        "//gpu/common/task:tensor_descriptor",
    ],
)

cc_library(
    name = "find_wide_values",
    srcs = ["find_wide_values.cc"],
    hdrs = ["find_wide_values.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
    ],
)

cc_library(
    name = "fold_quantized",
    srcs = ["fold_quantized.cc"],
    hdrs = ["fold_quantized.h"],
    deps = [
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:bytes",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:expression",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "form_tasks",
    srcs = ["form_tasks.cc"],
    hdrs = ["form_tasks.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":rewrite",
        ":task_limits",
        "//gpu/common/compiler:options",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/kernels:candidate",
        "//gpu/common/kernels:coordinates",
        "//gpu/common/kernels:task",
        "//gpu/common/task:gpu_info",
        "//gpu/common/task:work_group",
    ],
)

cc_library(
    name = "lower_windows",
    srcs = ["lower_windows.cc"],
    hdrs = ["lower_windows.h"],
    deps = [
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:type_check",
        "//gpu/common/task:tensor_layout",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

cc_library(
    name = "patterns",
    hdrs = ["patterns.h"],
    deps = [
        "//gpu/common/ir:builder",
        "//gpu/common/ir:expression",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:matching",
        "//gpu/common/ir:ops",
    ],
)

cc_library(
    name = "rewrite",
    srcs = ["rewrite.cc"],
    hdrs = ["rewrite.h"],
    deps = [
        "//gpu/common/base:status_macros",
        "//gpu/common/ir:builder",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "task_limits",
    srcs = ["task_limits.cc"],
    hdrs = ["task_limits.h"],
    visibility = ["//gpu/common/compiler:__pkg__"],
    deps = [
        "//gpu/common/compiler:options",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/kernels:coordinates",
        "//gpu/common/kernels:task",
        "//gpu/common/task:gpu_info",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)
