"""Generates C++ from a FlatBuffers schema."""

load("@rules_cc//cc:defs.bzl", "cc_library")

visibility("//...")

def flatbuffer_library(name, src, flatc_args = [], **kwargs):
    """A library with the header SCHEMA_generated.h.

    Args:
      name: The library's name.
      src: The schema, SCHEMA.fbs.
      flatc_args: Further arguments for flatc.
      **kwargs: Passed to cc_library.
    """
    header = src.removesuffix(".fbs") + "_generated.h"
    flatc = Label("@flatbuffers//:flatc")
    native.genrule(
        name = name + "_header",
        srcs = [src],
        outs = [header],
        cmd = "$(execpath {}) --cpp --scoped-enums {} -o $(@D) $<".format(flatc, " ".join(flatc_args)),
        tools = [flatc],
    )
    cc_library(name = name, hdrs = [header], deps = [Label("@flatbuffers//:runtime_cc")], **kwargs)
