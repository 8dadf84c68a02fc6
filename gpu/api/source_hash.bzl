"""Turns the sources of some libraries into a version string, so that nobody has to raise one."""

visibility("private")

_SourcesInfo = provider("The sources of a library and of all below it.", fields = ["files"])

def _collect_sources(target, ctx):
    if target.label.workspace_name != Label("//:BUILD").workspace_name:
        return [_SourcesInfo(files = depset())]
    own = []
    for attribute in ["srcs", "hdrs", "textual_hdrs"]:
        own += getattr(ctx.rule.files, attribute, [])
    below = [dep[_SourcesInfo].files for dep in getattr(ctx.rule.attr, "deps", [])]
    return [_SourcesInfo(files = depset(own, transitive = below))]

_sources = aspect(implementation = _collect_sources, attr_aspects = ["deps"])

def _source_hash_impl(ctx):
    files = depset(transitive = [library[_SourcesInfo].files for library in ctx.attr.libraries])
    source = ctx.actions.declare_file(ctx.label.name + ".cc")
    ctx.actions.run_shell(
        inputs = files,
        outputs = [source],
        arguments = [ctx.actions.args().add(source).add(ctx.attr.constant).add_all(files)],
        command = """
            set -o errexit -o pipefail
            hash=$(cat "${@:3}" | sha256sum | cut -c 1-32)
            echo "namespace ingot { extern const char* const $2 = \\"$hash\\"; }" > "$1"
        """,
        mnemonic = "SourceHash",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([source]))]

source_hash = rule(
    implementation = _source_hash_impl,
    doc = "A .cc file that defines `const char* const ingot::CONSTANT`.",
    attrs = {
        "constant": attr.string(mandatory = True),
        "libraries": attr.label_list(aspects = [_sources]),
    },
)
