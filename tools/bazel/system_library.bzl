"""Offers a library that the system has installed under the labels of its own Bazel build."""

def _link_options(ctx):
    if not ctx.attr.modules:
        return []
    found = ctx.execute(["pkg-config", "--static", "--libs"] + ctx.attr.modules)
    if found.return_code != 0:
        fail("{} is not installed; tools/setup.sh installs it.\n{}".format(ctx.name, found.stderr))
    options = []
    for word in found.stdout.replace("\n", " ").split(" "):
        # Archives leave a binary that needs only libc and libstdc++.
        is_own = ctx.attr.archive_prefix and word.startswith("-l" + ctx.attr.archive_prefix)
        option = "-l:lib{}.a".format(word[2:]) if is_own else word
        if option and option not in options:
            options.append(option)
    return ["-Wl,--start-group"] + options + ["-Wl,--end-group"]

_LIBRARY = """
cc_library(
    name = "{name}",
    defines = {defines},
    linkopts = {linkopts},
    deps = {deps},
    visibility = ["//visibility:public"],
)
"""

def _system_library_impl(ctx):
    files = {"": _LIBRARY.format(
        name = "installed",
        defines = ctx.attr.defines,
        linkopts = _link_options(ctx),
        deps = [],
    )}
    for package, names in ctx.attr.targets.items():
        for name in names:
            files[package] = files.get(package, "") + _LIBRARY.format(
                name = name,
                defines = [],
                linkopts = [],
                deps = ["//:installed"],
            )
    for program in ctx.attr.programs:
        path = ctx.which(program)
        if not path:
            fail("{} is not installed; tools/setup.sh installs it.".format(program))
        ctx.symlink(path, program)
    files[""] += "exports_files({})\n".format(ctx.attr.programs)
    for package, text in files.items():
        ctx.file((package or ".") + "/BUILD", text)

system_library = repository_rule(
    implementation = _system_library_impl,
    attrs = {
        "archive_prefix": attr.string(doc = "Libraries whose names start so are linked statically."),
        "defines": attr.string_list(),
        "modules": attr.string_list(doc = "pkg-config modules to link; none if header-only."),
        "programs": attr.string_list(doc = "Programs on PATH to export as files."),
        "targets": attr.string_list_dict(doc = "The library names in each package."),
    },
    configure = True,
)
