load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools/bazel:ingot_model.bzl", "ingot_cc_embed", "ingot_merge", "ingot_model")
load("//tools/bazel:pytest.bzl", "pytest_test")

cc_library(
    name = "drawings",
    hdrs = ["drawings.h"],
)

cc_binary(
    name = "load_and_run",
    srcs = ["load_and_run.cc"],
    deps = [
        ":drawings",
        "//gpu/api:runtime",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

# No execution platform names this machine's drivers, so a cached file could be for older ones.
ingot_model(
    name = "digits_cl",
    src = "//testdata:digits.tflite",
    device = "cl",
    tags = ["no-cache"],
)

ingot_model(
    name = "digits_gl",
    src = "//testdata:digits.tflite",
    device = "gl",
    tags = ["no-cache"],
)

ingot_merge(
    name = "digits",
    srcs = [
        ":digits_cl",
        ":digits_gl",
    ],
)

ingot_cc_embed(
    name = "digits_embedded",
    function = "examples::DigitsModel",
    model = ":digits",
)

cc_binary(
    name = "embedded",
    srcs = ["embedded.cc"],
    deps = [
        ":digits_embedded",
        ":drawings",
        "//gpu/api:runtime",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pytest_test(
    name = "examples_test",
    size = "small",
    srcs = ["examples_test.py"],
    data = [
        ":digits",
        ":embedded",
        ":load_and_run",
    ],
)
