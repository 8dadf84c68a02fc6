#!/usr/bin/env bash
# Builds Ingot in another way than CI does, unoptimized, and runs some tests of the result.
# Usage: tools/test_build.sh clang|conda-forge|arm64 [BAZEL_FLAG]...
#   clang        Everything, with Clang.
#   conda-forge  Everything, against conda-forge's current Abseil and FlatBuffers.
#   arm64        The runtime, cross-compiled, and run under qemu-user on arm64 software drivers.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
# Footprint's limits are for optimized programs, and qemu-user does not follow those that it starts.
flags=(--compilation_mode=fastbuild --copt=-pipe --keep_going --symlink_prefix=/
  '--test_filter=-*Footprint*' "${@:2}")

# Usage: build_everything BAZEL_FLAG...
build_everything() {
  tools/setup.sh --test
  bazel build "${flags[@]}" "$@" -- //... -//tools/release/...
  tools/test.sh "${flags[@]}" "$@" //gpu/api:all //serialization:all
}

with_conda_forge() {
  local prefix=$cache/conda-libraries
  type -P micromamba >/dev/null || die "put micromamba on PATH."
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge libabseil flatbuffers
  say "Abseil and FlatBuffers:" \
    "$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --modversion absl_base flatbuffers | xargs)"
  build_everything "--repo_env=PKG_CONFIG_PATH=$prefix/lib/pkgconfig"
}

# Usage: unpack_arm64_packages FOLDER PACKAGE...    The system's own packages stay as they are.
unpack_arm64_packages() {
  local state=$1.apt package
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
  [[ ! -d $1 ]] || return 0
  say "Unpacking arm64 packages into $1: ${*:2}"
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  touch "$state/status"
  "${apt[@]}" update || say "Some package lists could not be updated"
  "${apt[@]}" install --yes --download-only --no-install-recommends "${@:2}"
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$state/files"; done
  mv "$state/files" "$1"
  rm -rf "$state"
}

for_arm64() {
  local libraries=$cache/arm64-libraries drivers=$cache/arm64-drivers
  tools/setup.sh --test --arm64
  unpack_arm64_packages "$libraries" libabsl-dev libgmock-dev
  unpack_arm64_packages "$drivers" libegl1 libgl1-mesa-dri libgles2 mesa-opencl-icd pocl-opencl-icd
  flags+=(--config=arm64 "--linkopt=-L$libraries/usr/lib/aarch64-linux-gnu"
    "--run_under=qemu-aarch64 -L $drivers -E LD_LIBRARY_PATH=$drivers/usr/lib/aarch64-linux-gnu")

  # PoCL links each kernel with a program of this machine, which must be the cross-linker.
  local gcc_libraries
  gcc_libraries=$(dirname "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)")
  flags+=(--test_env=COMPILER_PATH=/usr/aarch64-linux-gnu/bin
    "--test_env=LIBRARY_PATH=$gcc_libraries:/usr/aarch64-linux-gnu/lib")

  # No Vulkan driver is unpacked.
  tools/test.sh "${flags[@]}" --test_timeout=1800 '--test_arg=--gtest_filter=-*Vulkan*' \
    //gpu/api:runtime_test //serialization:serialization_test

  say "Running a file from this machine's compiler on the arm64 runtime"
  local file=$cache/arm64-digits.ingot
  bazel run --symlink_prefix=/ //tools/cli:ingot -- \
    compile "$root/testdata/digits.tflite" -o "$file" --device gl:llvmpipe
  OCL_ICD_VENDORS=/nonexistent bazel run "${flags[@]}" //examples:plain_c -- "$file" |
    grep -x "The stroke is a 1." || die "the arm64 runtime misread the digit."
}

case ${1:-} in
  clang) build_everything --repo_env=CC=clang ;;
  conda-forge) with_conda_forge ;;
  arm64) for_arm64 ;;
  *) die "usage: tools/test_build.sh clang|conda-forge|arm64 [BAZEL_FLAG]..." ;;
esac
