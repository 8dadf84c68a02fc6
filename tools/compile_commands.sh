#!/usr/bin/env bash
# Writes compile_commands.json, for clangd and other tools, from Bazel's own commands.
set -euo pipefail
source "$(dirname "$0")/environment.sh"
cd "$root"
tools/setup.sh --test
generate_headers
bazel aquery --output=jsonproto --noinclude_artifacts 'mnemonic(CppCompile, //...)' |
  "$python" -c '
import json, os, sys

def entry(words):
    gcc_only = ["-fno-canonical-system-headers"]
    words = [word for word in words if word not in gcc_only]
    return {"directory": os.getcwd(), "file": words[words.index("-c") + 1], "arguments": words}

json.dump([entry(action["arguments"]) for action in json.load(sys.stdin)["actions"]], sys.stdout)
' >compile_commands.json.new
mv compile_commands.json.new compile_commands.json
say "Wrote compile_commands.json"
