load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot",
)

cc_library(
    name = "candidate",
    srcs = [
        "attention.cc",
        "candidate.cc",
        "combine.h",
        "depthwise.cc",
        "element_wise.cc",
        "families.h",
        "matmul.cc",
        "matmul.h",
        "matrix_vector.cc",
        "resample.cc",
        "rows.cc",
        "subgroup_product.cc",
    ],
    hdrs = ["candidate.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":coordinates",
        ":matmul_tiling",
        ":port_layout",
        ":quantized_tensor",
        ":sources",
        ":task_context",
        ":tensor_core_tiling",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:bytes",
        "//gpu/common/base:tensor_type",
        "//gpu/common/compiler:options",
        "//gpu/common/ir:ops",
        "//gpu/common/task:accessor",
        "//gpu/common/task:arguments",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:dialect",
        "//gpu/common/task:hopper",
        "//gpu/common/task:kernel",
        "//gpu/common/task:subgroups",
        "//gpu/common/task:tensor_layout",
        "//gpu/common/task:work_group",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "coordinates",
    srcs = ["coordinates.cc"],
    hdrs = ["coordinates.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":task",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/task:accessor",
        "//gpu/common/task:index",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

cc_library(
    name = "expression_code",
    srcs = ["expression_code.cc"],
    hdrs = ["expression_code.h"],
    deps = [
        ":sources",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:expression",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/task:accessor",
        "//gpu/common/task:kernel_writer",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
    ],
)

cc_library(
    name = "matmul_tiling",
    srcs = ["matmul_tiling.cc"],
    hdrs = ["matmul_tiling.h"],
    deps = [
        "//gpu/common/base:arithmetic",
        "//gpu/common/task:gpu_info",
        "//gpu/common/task:work_group",
    ],
)

cc_library(
    name = "port_layout",
    srcs = ["port_layout.cc"],
    hdrs = ["port_layout.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//gpu/api:tensor_format",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/compiler:options",
        "//gpu/common/ir:graph",
        "//gpu/common/task:tensor_layout",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "quantized_tensor",
    srcs = ["quantized_tensor.cc"],
    hdrs = ["quantized_tensor.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/ir:ops",
        "//gpu/common/ir:tensor",
        "//gpu/common/task:accessor",
        "//gpu/common/task:buffer_descriptor",
        "//gpu/common/task:index",
        "//gpu/common/task:kernel",
        "//gpu/common/task:kernel_writer",
        "//gpu/common/task:tensor_descriptor",
        "//gpu/common/task:tensor_layout",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "task",
    hdrs = ["task.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//gpu/common/ir:graph",
        "//gpu/common/task:tensor_layout",
    ],
)

cc_library(
    name = "task_context",
    srcs = ["task_context.cc"],
    hdrs = ["task_context.h"],
    visibility = [
        "//gpu:__subpackages__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":coordinates",
        ":expression_code",
        ":quantized_tensor",
        ":task",
        "//gpu/common/base:arithmetic",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/compiler:options",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:ops",
        "//gpu/common/task:accessor",
        "//gpu/common/task:gpu_info",
        "//gpu/common/task:index",
        "//gpu/common/task:stored_tensor",
        "//gpu/common/task:tensor_descriptor",
        "//gpu/common/task:tensor_layout",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "tensor_core_tiling",
    srcs = ["tensor_core_tiling.cc"],
    hdrs = ["tensor_core_tiling.h"],
    deps = [
        ":matmul_tiling",
        "//gpu/common/base:arithmetic",
        "//gpu/common/task:gpu_info",
    ],
)
