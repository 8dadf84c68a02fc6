"""Lists the files of Ingot's own libraries, to pack them."""

load("@rules_cc//cc:defs.bzl", "CcInfo")

visibility("//gpu/api/python")

def _library_objects_impl(ctx):
    objects = [
        file
        for linker_input in ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list()
        if linker_input.owner.workspace_name == ctx.label.workspace_name
        for library in linker_input.libraries
        for file in library.pic_objects
    ]
    return [DefaultInfo(files = depset(objects))]

library_objects = rule(
    implementation = _library_objects_impl,
    doc = "The objects of a library and of all below it, without other repositories' link options.",
    attrs = {"library": attr.label(providers = [CcInfo])},
)

def _library_headers_impl(ctx):
    contexts = [library[CcInfo].compilation_context for library in ctx.attr.libraries]
    return [DefaultInfo(files = depset([h for each in contexts for h in each.direct_public_headers]))]

library_headers = rule(
    implementation = _library_headers_impl,
    doc = "The headers that these libraries themselves offer.",
    attrs = {"libraries": attr.label_list(providers = [CcInfo])},
)
