load("//gpu/common/task:embed.bzl", "embedded_sources")
load("//tools/bazel:cc.bzl", "cc_library")

package(default_visibility = ["//:__subpackages__"])

embedded_sources(
    name = "sources",
    srcs = glob(["*.cl"]),
    namespace = "ingot::cl::nvidia",
)

cc_library(
    name = "cubin",
    srcs = ["cubin.cc"],
    hdrs = ["cubin.h"],
    deps = [
        "//gpu/common/base:bytes",
        "//gpu/common/base:parallel",
        "//gpu/common/base:shared_library",
        "@abseil-cpp//absl/cleanup:cleanup",
        "@abseil-cpp//absl/status:status",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "hopper",
    hdrs = ["hopper.h"],
    deps = [
        "@abseil-cpp//absl/strings:string_view",
        "@abseil-cpp//absl/strings:strings",
    ],
)
