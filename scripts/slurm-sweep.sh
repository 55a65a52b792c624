#!/usr/bin/env bash
# Runs a sweep as Slurm job arrays, one for each round of the study, followed by a job that writes the report.
set -euo pipefail

usage() {
  cat >&2 <<'TEXT'
Usage: slurm-sweep.sh TASKS [SBATCH OPTIONS] -- [EXPERIMENT] --out DIR [SWEEP OPTIONS]

Example: slurm-sweep.sh 20 --cpus-per-task=8 --time=1:00:00 -- study.toml --out results/study

DIR must be on a file system that all nodes share. Submitting again is safe: the new jobs wait for any
earlier ones, and train only what is missing. Set QSWEEP if `qsweep` is not on the PATH.
TEXT
  exit 2
}

fail() {
  echo "error: $1" >&2
  exit 2
}

# Slurm runs this same file as each job: --as-job FOLDER TASKS COMMAND...
if [[ ${1:-} == --as-job ]]; then
  cd -- "$2"
  share=--report-only
  [[ $3 == 0 ]] || share=--shard=$SLURM_ARRAY_TASK_ID/$3
  exec "${@:4}" "$share" --threads "${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}"
fi

[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || usage
tasks=$1
shift
options=()
while [[ $# -gt 0 && $1 != -- ]]; do
  case $1 in
    -a* | --array* | -d* | --dependency* | -J* | --job-name* | --wrap*) fail "$1 is set by this script" ;;
  esac
  options+=("$1")
  shift
done
[[ $# -gt 0 ]] || usage
shift

# The options that make up the experiment are frozen below. The jobs need only the others.
out='' previous='' python=${QSWEEP_PYTHON:-} passed=()
for word in "$@"; do
  case $previous in --out | --python | --simd | --checkpoint-every) word=$previous=$word ;; esac
  case $word in
    --shard* | --threads* | --dry-run | --freeze* | --expect* | --report-only) fail "$word is set by this script" ;;
    --out=*) out=${word#--out=} ;;
    --python=*) python=${word#--python=} ;;
    --simd=* | --checkpoint-every=* | --paper | --episodes-csv | --run-curves) passed+=("$word") ;;
  esac
  previous=$word
done
[[ -n $out ]] || usage
qsweep=$(command -v "${QSWEEP:-qsweep}") || fail "${QSWEEP:-qsweep} not found; set QSWEEP"

# A fault in the experiment should show now, not after the wait in the queue.
"$qsweep" sweep "$@" --dry-run --threads 1 | tail -n 2

mkdir -p -- "$out/slurm-logs"
logs=$(cd -- "$out/slurm-logs" && pwd -P)
frozen=$(mktemp --suffix=.toml "$logs/experiment-XXXXXX")
chmod a+r "$frozen"
facts=$("$qsweep" sweep "$@" --freeze "$frozen")
digest=$(sed -n 's/^digest //p' <<<"$facts")
rounds=$(sed -n 's/^rounds //p' <<<"$facts")
command=("$qsweep" sweep "$frozen" --out "$out" --expect "$digest" ${python:+"--python=$python"} ${passed[@]+"${passed[@]}"})

# Some sites print a banner among the job numbers.
job_numbers() { sed -n -E 's/^([0-9]+)(;[^ ]*)?$/\1/p'; }
name=qsweep-$(printf %s "$logs" | cksum | cut -d ' ' -f 1)
last=$(squeue --noheader --me --name="$name" --format=%F | job_numbers | sort -u | paste -s -d : -)

# submit LOG TASKS: a job that starts when the last has ended, even if that failed.
submit() {
  local array=()
  [[ $2 == 0 ]] || array=(--array="0-$(($2 - 1))")
  last=$(sbatch --parsable --job-name="$name" --nodes=1 --ntasks=1 --export=ALL --output="${logs//%/%%}/$1" \
    ${options[@]+"${options[@]}"} ${last:+--dependency="afterany:$last"} ${array[@]+"${array[@]}"} \
    "$0" --as-job "$PWD" "$2" "${command[@]}" | job_numbers | tail -n 1)
  [[ -n $last ]] || fail "sbatch gave no job number"
}

for _ in $(seq "$rounds"); do
  submit 'task-%A-%a.log' "$tasks"
  echo "Submitted array $last with $tasks tasks."
done
# If a task has failed, the report says that it is partial, and names what is missing.
submit 'report-%j.log' 0
echo "Submitted report job $last. Logs and the verdict: $out/slurm-logs"
