#!/usr/bin/env bash
# Fuzzes each parser in turn with libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.
# Usage: tools/fuzz/run.sh [SECONDS [TARGET]...]    By default 600 seconds for each of all.
set -euo pipefail
# shellcheck source=../environment.sh
source "$(dirname "$0")/../environment.sh"
cd "$root"

seconds=${1:-600}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "usage: tools/fuzz/run.sh [SECONDS [TARGET]...]"
targets=("${@:2}")
((${#targets[@]})) || targets=(tflite onnx ingot npy tuning exif)
tools/setup.sh --test

# The corpus lasts, so each run goes on from the last.
work=$cache/fuzz
mkdir -p "$work/cases"
tar -xf tools/conformance/saved_cases.tar.xz -C "$work/cases"
bazel run --config=fuzz "--script_path=$work/fuzzer" //tools/fuzz:fuzzer

failed=()
shopt -s nullglob
for target in "${targets[@]}"; do
  mkdir -p "$work/$target"
  seeds=("$work"/cases/*/*/model."$target" /usr/share/libonnx-testdata/data/node/*/model."$target")
  for seed in "${seeds[@]}" tools/fuzz/findings/*."$target"; do
    name=${seed%.*}
    cp "$seed" "$work/$target/${name//\//_}"
  done
  [[ $target != onnx ]] || "$python" tools/fuzz/extreme_seeds.py "$work/onnx" "${seeds[@]}"
  say "Fuzzing $target for $seconds s; the log is $work/$target.log"
  "$work/fuzzer" "--$target" "$work/$target" "-max_total_time=$seconds" -max_len=8192 -timeout=25 \
    "-artifact_prefix=$work/$target-" 2>"$work/$target.log" || failed+=("$target")
  tail -n 2 "$work/$target.log"
done
((${#failed[@]} == 0)) ||
  die "findings in: ${failed[*]}. To repeat one: $work/fuzzer --TARGET $work/TARGET-FILE"
