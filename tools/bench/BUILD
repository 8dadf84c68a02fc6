load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "time_candidates",
    srcs = ["time_candidates.cc"],
    deps = [
        "//gpu/backends",
        "//gpu/cl/dialect",
        "//gpu/common/base:file",
        "//gpu/common/base:status_macros",
        "//gpu/common/compiler:schedule",
        "//gpu/common/compiler:trials",
        "//gpu/common/import",
        "//gpu/common/kernels:candidate",
        "//gpu/common/runtime:backend",
        "//gpu/gl/dialect",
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
