load("@ingot//tools/bazel:ingot_model.bzl", "ingot_model")
load("@rules_cc//cc:defs.bzl", "cc_binary")

ingot_model(
    name = "digits",
    src = "digits.tflite",
)

cc_binary(
    name = "app",
    srcs = ["main.cc"],
    data = [":digits"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@ingot//gpu/api:runtime",
    ],
)
