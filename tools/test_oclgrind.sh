#!/usr/bin/env bash
# Runs the kernels' tests on Oclgrind, a simulated device that reports data races and accesses out of
# bounds. It is slow: GTEST_FILTER chooses among a test's cases.
# Usage: tools/test_oclgrind.sh [TEST]...    TEST is a name in gpu/tests, such as primitives_test.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
tools/setup.sh --test

tests=("$@")
((${#tests[@]})) ||
  tests=(primitives_test candidates_test options_test weights_test random_graphs_test)
bazel build "${tests[@]/#///gpu/tests:}"

# The oclgrind command preloads its library, which a program that opens OpenCL itself never sees.
OCL_ICD_VENDORS=$(find /usr/lib -name liboclgrind-rt-icd.so -print -quit)
[[ -n $OCL_ICD_VENDORS ]] || die "Oclgrind's OpenCL driver is not installed."
export OCL_ICD_VENDORS INGOT_TEST_DEVICES=cl:oclgrind OCLGRIND_DATA_RACES=1
# Its compiler offers half arithmetic, which its simulator cannot run.
export OCLGRIND_BUILD_OPTIONS='-w -Ucl_khr_fp16'

log=$(mktemp)
trap 'rm -f "$log"' EXIT

# Oclgrind reports on standard error, and leaves the exit status alone.
is_clean() { "$1" "--gtest_filter=$2" &>"$log" && ! grep -q -E 'Kernel:|OCLGRIND' "$log"; }

# Its optimizer makes a few instructions that its simulator lacks. Unoptimized code is much slower.
is_clean_unoptimized() {
  grep -q 'Undefined external function: llvm\.' "$log" &&
    OCLGRIND_BUILD_OPTIONS+=' -cl-opt-disable' is_clean "$@"
}

cases_on_device() {
  "$1" --gtest_list_tests | awk '/^[^ ]/ { suite = $1 } /cl_oclgrind/ { print suite $1 }'
}

passed=0
failed=0
for test in "${tests[@]/#/bazel-bin/gpu/tests/}"; do
  for name in $(cases_on_device "$test"); do
    say "$name (at $SECONDS s)"
    if is_clean "$test" "$name" || is_clean_unoptimized "$test" "$name"; then
      passed=$((passed + 1))
    else
      head -n 40 "$log" >&2
      failed=$((failed + 1))
    fi
  done
done
echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
