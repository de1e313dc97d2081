#!/bin/bash
#SBATCH --job-name=loader
#SBATCH --array=0-3
#SBATCH --ntasks=1
#
# Runs one shard of a suite in each task of an array:
#
#   sbatch --wait --array=0-7 --gpus=1 check.sbatch RESULTS --plugin SUITE [FLAG...]
#   loader merge RESULTS/shard-*.json
#
# To run only shard 5 of those 8 again:
#
#   LOADER_SHARDS=8 sbatch --wait --array=5 --gpus=1 check.sbatch RESULTS --plugin SUITE [FLAG...]
#
# RESULTS and SUITE must be on a file system that every node has. LOADER names
# the binary if it is not on PATH.
set -euo pipefail

results=${1:?usage: sbatch check.sbatch RESULTS --plugin SUITE [FLAG...]}
shift
mkdir -p -- "$results"
shard=$results/shard-$SLURM_ARRAY_TASK_ID

# If this run fails to start, an earlier one's report must not stand in for it.
rm -f -- "$shard.json" "$shard.jsonl"
exec "${LOADER:-loader}" run --shard auto --report="$shard.json" --jsonl="$shard.jsonl" "$@"
