#!/usr/bin/env bash
# Builds Ingot as a Bzlmod dependency of another module, with no registry: each module that Bazel
# asks for is stood in for by the system's copy, or by an empty one.
# Usage: tools/test_module.sh [BAZEL_FLAG]... @ingot//TARGET...
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"

work=$cache/module-test
rm -rf "$work"
mkdir -p "$work/app"
bazel build --nobuild //gpu/common/base:all @flatbuffers//:all # Defines the repositories.
external=$(bazel info output_base)/external

overrides=()

# Usage: module NAME [FOLDER]
module() {
  mkdir "$work/$1"
  [[ -z ${2:-} ]] || cp -RL "$2/." "$work/$1"
  echo "module(name = '$1')" >"$work/$1/MODULE.bazel"
  overrides+=("--override_module=$1=$work/$1")
}

module platforms "$(bazel info install_base)/platforms"
cat >"$work/platforms/MODULE.bazel" <<END
module(name = "platforms")
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
END
for name in abseil-cpp flatbuffers rules_cc rules_python; do module "$name" "$external/$name"; done
for name in apple_support buildozer protobuf rules_java rules_license rules_proto zlib; do
  module "$name"
done

cd "$work/app"
cp "$root/.bazelversion" .
cat >MODULE.bazel <<END
bazel_dep(name = "ingot")
local_path_override(module_name = "ingot", path = "$root")
END
trap 'bazel shutdown' EXIT
bazel build --noenable_workspace --lockfile_mode=off "--registry=file://$work/no-registry" \
  --cxxopt=-std=c++20 --host_cxxopt=-std=c++20 "${overrides[@]}" "$@"
