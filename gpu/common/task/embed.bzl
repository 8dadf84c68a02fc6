"""Makes kernel source files available to C++."""

load("@rules_cc//cc:defs.bzl", "cc_library")

visibility("//gpu/...")

def _constant_name(src):
    return "k" + "".join([word.capitalize() for word in src.split(".")[0].split("_")])

def embedded_sources(name, srcs, namespace):
    """A library with the header NAME.h, in which matmul_direct.cl is `NAME::kMatmulDirect`.

    Args:
      name: Of the library, the header and the innermost namespace.
      srcs: Text files of this package.
      namespace: The enclosing C++ namespace.
    """
    commands = ["echo '#pragma once'", "echo 'namespace {}::{} {{'".format(namespace, name)]
    for src in srcs:
        commands += [
            "printf 'inline constexpr char {}[] = R\"ingot('".format(_constant_name(src)),
            "cat $(location {})".format(src),
            "echo ')ingot\";'",
        ]
    native.genrule(
        name = name + "_header",
        srcs = srcs,
        outs = [name + ".h"],
        cmd = "({}; echo '}}') > $@".format("; ".join(commands)),
    )
    cc_library(name = name, hdrs = [name + ".h"])
