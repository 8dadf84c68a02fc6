#!/usr/bin/env bash
# Copies the licences of the libraries that are in Ingot's binaries.
# Usage: copy_licenses.sh FOLDER
set -euo pipefail

mkdir -p "$1"
for package in libabsl libcli11 libflatbuffers libfp16 libprotozero libstb libxxhash nlohmann-json3; do
  cp "/usr/share/doc/$package-dev/copyright" "$1/$package"
done
