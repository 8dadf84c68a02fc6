"""The cc_library of Ingot's own sources."""

load("@rules_cc//cc:defs.bzl", plain_library = "cc_library")

visibility("//...")

def cc_library(name, copts = [], **kwargs):
    """Keeps an app's build free of the warnings that Ingot's own .bazelrc turns off.

    Args:
      name: The library's name.
      copts: As for any cc_library.
      **kwargs: The same.
    """
    if Label(":all").workspace_name:
        copts = copts + ["-Wno-missing-field-initializers", "-Wno-sign-compare"]
    plain_library(name = name, copts = copts, **kwargs)
