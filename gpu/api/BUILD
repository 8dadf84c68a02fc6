load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load(":source_hash.bzl", "source_hash")

# Loads and runs .ingot files, and links no compiler. runtime_cl and runtime_gl have one backend.
[
    cc_library(
        name = "runtime" + backend,
        srcs = ["open_device.cc"],
        hdrs = ["runtime.h"],
        visibility = ["//visibility:public"],
        deps = [
            ":runtime_core",
            "//gpu/backends:backends" + backend,
            "//gpu/common/base:host_view",
            "//gpu/common/base:status_macros",
            "//gpu/common/base:tensor_type",
            "//gpu/common/runtime:backend",
            "//gpu/common/task:gpu_info",
            "@abseil-cpp//absl/status",
            "@abseil-cpp//absl/status:statusor",
            "@abseil-cpp//absl/strings:string_view",
            "@abseil-cpp//absl/types:span",
        ],
    )
    for backend in [
        "",
        "_cl",
        "_gl",
    ]
]

cc_library(
    name = "runtime_core",
    srcs = ["runtime.cc"],
    hdrs = [
        "access.h",
        "runtime.h",
    ],
    deps = [
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:host_view",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/runtime:device",
        "//gpu/common/runtime:executable",
        "//gpu/common/runtime:executor",
        "//gpu/common/runtime:loader",
        "//gpu/common/runtime:native_code",
        "//gpu/common/task:gpu_info",
        "//serialization:plan",
        "//serialization:plan_file",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "compiler",
    srcs = ["compiler.cc"],
    hdrs = ["compiler.h"],
    visibility = ["//visibility:public"],
    deps = [
        # keep
        ":pipeline",
        ":runtime",
        ":runtime_core",
        "//gpu/common/base:file",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/task:gpu_info",
        "//serialization:cache",
        "//serialization:plan_file",
        "//serialization:tuning_file",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "pipeline",
    srcs = [
        "pipeline.cc",
        ":compiler_version",
    ],
    hdrs = [
        "compiler.h",
        "pipeline.h",
    ],
    visibility = ["//tools:__subpackages__"],
    deps = [
        # keep
        ":runtime_core",
        "//gpu/cl/dialect",
        "//gpu/common/base:file",
        "//gpu/common/base:hash",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:tensor_type",
        "//gpu/common/compiler:compile",
        "//gpu/common/compiler:options",
        "//gpu/common/import",
        "//gpu/common/ir:graph",
        "//gpu/common/runtime:device",
        "//gpu/common/task:gpu_info",
        "//gpu/gl/dialect",
        "//serialization:plan",
        "//serialization:plan_file",
        "//serialization:tuning_file",
        "//serialization:validate",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/types:span",
    ],
)

source_hash(
    name = "compiler_version",
    constant = "kCompilerVersion",
    libraries = [
        "//gpu/cl/dialect",
        "//gpu/common/compiler:compile",
        "//gpu/common/import",
        "//gpu/gl/dialect",
    ],
)

cc_test(
    name = "runtime_test",
    srcs = [
        "app_context_test.cc",
        "footprint_test.cc",
        "runtime_test.cc",
    ],
    data = [
        ":smallest_app_cl",
        ":smallest_app_gl",
    ],
    deps = [
        # keep
        ":runtime",
        "//gpu/common/base:file",
        "//gpu/common/base:testing",
        "//gpu/gl:discovery",
        "//gpu/gl:driver",
        "//gpu/gl:objects",
        "//serialization:example_plan",
        "//serialization:plan_file",
        "@googletest//:gtest_main",
    ],
)

[
    cc_binary(
        name = "smallest_app" + backend,
        testonly = True,
        srcs = ["smallest_app.cc"],
        linkopts = ["-s"],
        deps = [
            ":runtime" + backend,
            "//gpu/common/base:status_macros",
        ],
    )
    for backend in [
        "_cl",
        "_gl",
    ]
]

cc_test(
    name = "compiler_test",
    srcs = ["compiler_test.cc"],
    data = ["//testdata:digits"],
    deps = [
        ":compiler",
        ":runtime",
        "//gpu/common/base:file",
        "//gpu/common/base:hash",
        "//gpu/common/base:testing",
        "//serialization:plan_file",
        "//serialization:tuning_file",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
    ],
)
