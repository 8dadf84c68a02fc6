load("//tools/bazel:pytest.bzl", "pytest_test")

# tools/test_wheel.sh runs the same tests on the installed wheel.
[pytest_test(
    name = test.removesuffix(".py"),
    srcs = [
        "python_fixtures.py",
        "python_support.py",
        test,
    ],
    data = [
        "//examples:classify_photo.py",
        "//gpu/api/python",
        "//testdata:digits",
        "//testdata:released_files",
    ],
    imports = ["gpu/api/python/site"],
    # The interpreter is not built with a sanitizer's runtime.
    tags = ["no_sanitizer"],
) for test in glob(["*_test.py"])]
