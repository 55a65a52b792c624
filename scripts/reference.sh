#!/usr/bin/env bash
# Regenerates results/reference/ for the named built-in experiments, or for all of them: each verdict and summary, and
# the figures that the manual shows. Runs already stored under results/ are reused.
set -euo pipefail
cd "$(dirname "$0")/.."
qsweep=(cargo run --quiet -p runner --)
[[ -z ${QSWEEP:-} ]] || qsweep=("$QSWEEP")
[[ $# -gt 0 ]] || set -- $(basename -s .toml experiments/*.toml)
for name in "$@"; do
  verdict=$("${qsweep[@]}" sweep "$name")
  target=results/reference/$name
  rm -rf "$target"
  mkdir -p "$target"
  sed '/^Wrote /,$d' <<<"$verdict" | sed '$d' >"$target/verdict.txt"
  cp "results/$name"/{summary,comparisons}.csv "$target"
  for figure in $(grep -oh "$target/[a-z-]*\.png" README.md docs/*.md); do
    cp "results/$name/$(basename "$figure")" "$target"
  done
  [[ $name != maze ]] || "${qsweep[@]}" train maze --gif "$target/values.gif" >/dev/null
done
