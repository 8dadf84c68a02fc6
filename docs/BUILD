exports_files(
    ["operators.md"],
    visibility = ["//tools/conformance:__pkg__"],
)

exports_files(
    ["command.md"],
    visibility = ["//tools/cli/tests:__pkg__"],
)
