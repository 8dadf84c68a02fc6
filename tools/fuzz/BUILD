load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

cc_library(
    name = "targets",
    testonly = True,
    srcs = ["targets.cc"],
    hdrs = ["targets.h"],
    deps = [
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:hash",
        "//gpu/common/base:status_macros",
        "//gpu/common/import",
        "//gpu/common/ir:cost",
        "//gpu/common/ir:graph",
        "//gpu/common/ir:interpreter",
        "//gpu/common/ir:size",
        "//gpu/common/ir:symbols",
        "//gpu/common/ir:tensor",
        "//serialization:example_plan",
        "//serialization:header",
        "//serialization:plan_file",
        "//serialization:plan_schema",
        "//serialization:run_sizes",
        "//serialization:signature",
        "//serialization:tuning_file",
        "//tools/cli:npy",
        "//tools/cli:orientation",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/types:span",
        "@flatbuffers//:runtime_cc",
    ],
    alwayslink = True,
)

# run.sh builds this, with --config=fuzz.
cc_binary(
    name = "fuzzer",
    testonly = True,
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":targets"],  # keep
)

cc_test(
    name = "targets_test",
    srcs = ["targets_test.cc"],
    data = ["//tools/conformance:saved_cases.tar.xz"] + glob(["findings/*"]),
    deps = [
        ":targets",
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:testing",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)
