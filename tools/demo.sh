#!/usr/bin/env bash
# Compiles a digit classifier into an .ingot file, and runs that file in another process.
# Installs what is missing. Needs no GPU.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
tools/setup.sh

say "Building. The first time takes some minutes."
bazel build --show_result=0 //tools/cli:ingot //examples:load_and_run
ingot=bazel-bin/tools/cli/ingot
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A driver's own cache would hide the time that compiling takes.
with_cold_driver() {
  POCL_CACHE_DIR=$(mktemp -d -p "$work") MESA_SHADER_CACHE_DISABLE=true \
  CUDA_CACHE_DISABLE=1 __GL_SHADER_DISK_CACHE=0 "$@"
}

start_time() {
  with_cold_driver "$ingot" run "$1" -i testdata/digits_input.npy --no-cache --json |
    sed -E 's/.*"ready_ms":([0-9]+\.?[0-9]?).*/\1/'
}

say "Compiling testdata/digits.tflite"
"$ingot" compile testdata/digits.tflite -o "$work/digits.ingot" --no-cache

say "Running digits.ingot in an app that links no compiler (examples/load_and_run.cc)"
with_cold_driver bazel-bin/examples/load_and_run "$work/digits.ingot"

say "Timing each start, from an open device to the first result"
first=$(start_time testdata/digits.tflite)
second=$(start_time "$work/digits.ingot")
printf 'First start, from digits.tflite: %8s ms\n' "$first"
printf 'Second start, from digits.ingot: %8s ms\n' "$second"
