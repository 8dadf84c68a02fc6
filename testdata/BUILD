package(default_visibility = ["//:__subpackages__"])

exports_files(
    [
        "columns.onnx",
        "digits.tflite",
        "digits_input.npy",
    ],
    visibility = ["//:__subpackages__"],
)

filegroup(
    name = "digits",
    srcs = [
        "digits.tflite",
        "digits_expected.npy",
        "digits_input.npy",
    ],
)

filegroup(
    name = "released_files",
    srcs = glob(["*.ingot"]),
)
