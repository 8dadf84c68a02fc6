#!/usr/bin/env bash
# Runs the kernels' tests on Oclgrind, a simulated device that reports data races and accesses out of
# bounds. It is slow: GTEST_FILTER chooses among a test's cases.
# Usage: tools/test_oclgrind.sh [TEST]...    TEST is a name in gpu/tests, such as primitives_test.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
tools/setup.sh --test

tests=("$@")
((${#tests[@]})) || tests=(primitives_test candidates_test options_test)
bazel build "${tests[@]/#///gpu/tests:}"

# The oclgrind command preloads its library, which a program that opens OpenCL itself never sees.
OCL_ICD_VENDORS=$(find /usr/lib -name liboclgrind-rt-icd.so -print -quit)
[[ -n $OCL_ICD_VENDORS ]] || die "Oclgrind's OpenCL driver is not installed."
export OCL_ICD_VENDORS INGOT_TEST_DEVICES=cl:oclgrind OCLGRIND_DATA_RACES=1

log=$(mktemp)
trap 'rm -f "$log"' EXIT
failed=()
for test in "${tests[@]}"; do
  # Oclgrind reports on standard error, and leaves the exit status alone.
  if ! "bazel-bin/gpu/tests/$test" 2>"$log" || grep -q -E 'Kernel:|OCLGRIND' "$log"; then
    head -n 60 "$log" >&2
    failed+=("$test")
  fi
done
((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
say "Oclgrind found nothing"
