load("@rules_cc//cc:defs.bzl", "cc_library")
load(":bool_flag.bzl", "bool_flag")

# Ingot's own ingot_model targets run the command that is built for the target platform, instead of
# building a second one for the execution platform. Only for builds in which the two are the same.
bool_flag(
    name = "reuse_target_tool",
    build_setting_default = False,
)

config_setting(
    name = "reuses_target_tool",
    flag_values = {":reuse_target_tool": "true"},
    visibility = ["//:__subpackages__"],
)

# .bazelrc links this into every program, as their allocator.
cc_library(
    name = "sanitizer_settings",
    srcs = ["sanitizer_settings.c"],
    visibility = ["//:__subpackages__"],
    alwayslink = True,
)
