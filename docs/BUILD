exports_files(
    ["operators.md"],
    visibility = ["//tools/conformance:__pkg__"],
)
