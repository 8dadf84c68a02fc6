exports_files(
    [
        ".clang-tidy",
        "LICENSE",
    ],
    visibility = ["//tools:__subpackages__"],
)
