#!/usr/bin/env bash
# Compares Ingot with ONNX Runtime and LiteRT on random models, from fixed seeds.
# Usage: tools/test_random_models.sh [OPTION]...    --help lists them.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"

tools/setup.sh --test --runtimes
use_software_devices
bazel build --show_result=0 //gpu/api/python
PYTHONPATH=bazel-bin/gpu/api/python/site "$runtimes_venv/bin/python" -B \
  tools/conformance/compare_random_models.py "$@"
