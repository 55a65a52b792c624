#!/usr/bin/env bash
# Runs a sweep as a Slurm job array, followed by a job that writes the report.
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

# Slurm runs this same file as each job.
threads=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}
case ${1:-} in
  --as-task) exec "$2" sweep "${@:4}" --shard "$SLURM_ARRAY_TASK_ID/$3" --threads "$threads" ;;
  --as-report) exec "$2" report --threads "$threads" -- "$3" ;;
esac

[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || usage
tasks=$1
shift
options=()
while [[ $# -gt 0 && $1 != -- ]]; do
  case $1 in
    -a* | --array* | -d* | --dependency* | -J* | --job-name* | --wrap*) echo "error: $1 is set by this script" >&2 && exit 2 ;;
  esac
  options+=("$1")
  shift
done
[[ $# -gt 0 ]] || usage
shift
out='' previous=''
for word in "$@"; do
  case $word in
    --shard* | --threads* | --dry-run) echo "error: $word is set by this script" >&2 && exit 2 ;;
    --out=*) out=${word#--out=} ;;
  esac
  [[ $previous != --out ]] || out=$word
  previous=$word
done
[[ -n $out ]] || usage
qsweep=$(command -v "${QSWEEP:-qsweep}") || { echo "error: ${QSWEEP:-qsweep} not found; set QSWEEP" >&2 && exit 2; }

# A fault in the experiment should show now, not after the wait in the queue.
"$qsweep" sweep "$@" --dry-run --threads 1 | tail -n 2

mkdir -p -- "$out/slurm-logs"
logs=$(cd -- "$out/slurm-logs" && pwd -P)
name=qsweep-$(printf %s "$logs" | cksum | cut -d ' ' -f 1)
earlier=$(squeue --noheader --me --name="$name" --format=%F | sort -u | paste -s -d : -)
common=(--parsable --job-name="$name" --nodes=1 --ntasks=1)

array=$(sbatch "${common[@]}" --output="${logs//%/%%}/task-%A-%a.log" ${earlier:+--dependency="afterany:$earlier"} \
  ${options[@]+"${options[@]}"} --array="0-$((tasks - 1))" "$0" --as-task "$qsweep" "$tasks" "$@")
array=${array%%;*}
# The report runs even if a task fails. It then says that it is partial, and names what is missing.
report=$(sbatch "${common[@]}" --output="${logs//%/%%}/report-%j.log" \
  ${options[@]+"${options[@]}"} --dependency="afterany:$array" "$0" --as-report "$qsweep" "$out")
echo "Submitted array $array with $tasks tasks, and report job ${report%%;*}. Logs and the verdict: $out/slurm-logs"
