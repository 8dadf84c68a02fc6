#!/usr/bin/env bash
# Writes the Python package to dist/, as one wheel for Python 3.10 and later that holds its libraries.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
tools/setup.sh --python

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$python" -m venv "$work/venv"
PATH=$work/venv/bin:$PATH
pip install --quiet auditwheel==6.8.2 hatchling==1.33.0 patchelf==0.19.3.0

hatchling build --target wheel --directory "$work"
rm -f dist/ingot-*.whl
auditwheel repair --wheel-dir dist "$work"/ingot-*.whl
say "Wrote" dist/ingot-*.whl
