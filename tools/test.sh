#!/usr/bin/env bash
# Runs every test, and ends with a count of test cases. Needs no GPU.
# Usage: tools/test.sh [BAZEL_FLAG]... [TARGET]...
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
tools/setup.sh --test
use_software_devices

targets=(//...)
for word; do [[ $word == -* ]] || targets=(); done

events=$(mktemp)
trap 'rm -f "$events"' EXIT
status=0
# Building libraries on their own would compile each a second time, for a shared object.
bazel test --build_tests_only --keep_going "--build_event_json_file=$events" \
  "--test_env=MESA_SHADER_CACHE_DIR=$MESA_SHADER_CACHE_DIR" \
  "--sandbox_writable_path=$cache/drivers" "$@" "${targets[@]}" || status=$?
"$python" tools/checks/count_tests.py "$events" "$status"
