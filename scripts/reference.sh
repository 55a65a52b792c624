#!/usr/bin/env bash
# Regenerates results/reference/ for the named built-in experiments, or for all that it holds: each verdict and summary, and
# the figures that the manual shows. Runs already stored under results/ are reused.
set -euo pipefail
cd "$(dirname "$0")/.."
qsweep=(cargo run --quiet -p runner --)
[[ -z ${QSWEEP:-} ]] || qsweep=("$QSWEEP")
[[ $# -gt 0 ]] || set -- $(ls results/reference)
for name in "$@"; do
  # The slowest experiments are run with the options that docs/findings.md gives for them.
  read -ra options <<<"$(sed -n "s/^qsweep sweep $name \\(--[^#]*\\).*/\\1/p" docs/findings.md | head -n 1)"
  verdict=$("${qsweep[@]}" sweep "$name" ${options[@]+"${options[@]}"})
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
