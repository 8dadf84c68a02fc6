load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "time_candidates",
    srcs = ["time_candidates.cc"],
    deps = [
        "//gpu/backends",
        "//gpu/backends:dialects",
        "//gpu/common/base:file",
        "//gpu/common/base:status_macros",
        "//gpu/common/compiler:compile",
        "//gpu/common/compiler/tuning:trials",
        "//gpu/common/fusion:task_graph",
        "//gpu/common/import",
        "//gpu/common/kernels:families",
        "//gpu/common/runtime:backend",
        "//gpu/common/task:candidate",
        "//gpu/common/task:links",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/time",
    ],
)

cc_binary(
    name = "time_transfers",
    srcs = ["time_transfers.cc"],
    deps = [
        "//gpu/api:compiler",
        "//gpu/api:runtime",
        "//gpu/api:test_app",
        "//gpu/cl:driver",
        "//gpu/gl:driver",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)
