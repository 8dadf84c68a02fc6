#!/usr/bin/env bash
# Copies the licences of the libraries that are in Ingot's binaries.
# Usage: copy_licenses.sh FOLDER
set -euo pipefail

mkdir -p "$1"
for package in {glslang,nlohmann-json3}-dev spirv-tools \
  lib{absl,cli11,flatbuffers,fp16,protozero,stb,vulkan,xxhash}-dev; do
  cp "/usr/share/doc/$package/copyright" "$1/${package%-dev}"
done
