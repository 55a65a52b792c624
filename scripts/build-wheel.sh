#!/usr/bin/env bash
# Builds one wheel for Python 3.10 and later, which runs on any Linux of this architecture with glibc 2.17 or later.
#
# Usage: build-wheel.sh [FOLDER] [SOURCE]
# The wheel goes into FOLDER, by default dist. SOURCE is a path or a git URL as pip takes it, by default this checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-dist}
source=${2:-$root}

tools=${XDG_CACHE_HOME:-$HOME/.cache}/qsweep-wheel-tools
[[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet maturin==1.17.3 ziglang==0.17.1

# Zig links against an old glibc, whatever this machine has, and maturin then checks the result.
export PATH=$tools/bin:$PATH
export MATURIN_PEP517_ARGS="--zig --compatibility manylinux2014"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
pip wheel --no-deps --no-build-isolation --no-cache-dir --wheel-dir "$folder" "$source"
