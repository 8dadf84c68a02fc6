#!/usr/bin/env bash
# Runs the Bazel that tools/setup.sh found or installed: tools/bazel.sh build //tools/cli:ingot
set -euo pipefail
source "$(dirname "$0")/environment.sh"
bazel "$@"
