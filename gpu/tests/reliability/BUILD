load("@rules_cc//cc:defs.bzl", "cc_test")

cc_test(
    name = "reliability_test",
    size = "large",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    data = ["//testdata:digits"],
    linkopts = ["-Wl,--wrap=" + name for name in [
        "fsync",
        "linkat",
        "mkdir",
        "open",
        "rename",
        "write",
    ]],
    deps = [
        "//gpu/api:compiler",
        "//gpu/api:runtime",
        "//gpu/api:runtime_core",
        "//gpu/common/base:bytes",
        "//gpu/common/base:file",
        "//gpu/common/base:status_macros",
        "//gpu/common/base:testing",
        "//gpu/common/compiler:compile",
        "//gpu/common/runtime:device",
        "//gpu/tests:harness",
        "//serialization:example_plan",
        "//serialization:plan_file",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
        "@googletest//:gtest_main",
    ],
)
