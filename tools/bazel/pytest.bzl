"""Runs Python tests with the system's pytest, which needs no Python rules or toolchain."""

visibility("//...")

_LAUNCHER = """#!/bin/sh
export PYTHONPATH={imports}
exec /usr/bin/python3 -B -m pytest -q -p no:cacheprovider --basetemp="$TEST_TMPDIR/pytest" \\
  --junitxml="$XML_OUTPUT_FILE" {tests} "$@"
"""

def _pytest_test_impl(ctx):
    tests = [file.short_path for file in ctx.files.srcs if file.basename.endswith("_test.py")]
    launcher = ctx.actions.declare_file(ctx.label.name + ".sh")
    imports = ":".join(["$PWD/" + folder for folder in ctx.attr.imports])
    text = _LAUNCHER.format(imports = imports, tests = " ".join(tests))
    ctx.actions.write(launcher, text, is_executable = True)
    return DefaultInfo(
        executable = launcher,
        runfiles = ctx.runfiles(ctx.files.srcs + ctx.files.data),
    )

pytest_test = rule(
    implementation = _pytest_test_impl,
    attrs = {
        "data": attr.label_list(allow_files = True, doc = "Found by their workspace paths."),
        "imports": attr.string_list(doc = "Workspace folders for PYTHONPATH."),
        "srcs": attr.label_list(allow_files = [".py"], doc = "*_test.py, and what they import."),
    },
    test = True,
)
