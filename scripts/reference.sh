#!/usr/bin/env bash
# Regenerates results/reference/ for the named built-in experiments, or for all of them.
# Runs already stored under results/ are reused.
set -euo pipefail
cd "$(dirname "$0")/.."
[[ $# -gt 0 ]] || set -- $(basename -s .toml experiments/*.toml)
for name in "$@"; do
  verdict=$(cargo run --quiet -p runner -- sweep "$name")
  target=results/reference/$name
  rm -rf "$target"
  mkdir -p "$target"
  sed '/^Wrote:/,$d' <<<"$verdict" | sed '$d' >"$target/verdict.txt"
  cp "results/$name"/{summary.csv,comparisons.csv,*.png} "$target"
  [[ $name != maze ]] || cargo run --quiet -p runner -- train maze --gif "$target/values.gif" >/dev/null
done
