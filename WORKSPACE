workspace(name = "ingot")

load("//tools/bazel:repositories.bzl", "ingot_repositories")

ingot_repositories()
