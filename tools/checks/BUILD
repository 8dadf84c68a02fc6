load("//tools/bazel:pytest.bzl", "pytest_test")

pytest_test(
    name = "checks_test",
    size = "small",
    srcs = glob(["*.py"]),
    data = ["//:.clang-tidy"],
)
