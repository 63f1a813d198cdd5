#!/bin/sh
# One task of a Slurm job array. It is the same for every campaign: all else comes as arguments.
# Usage: task.sh FOLDER TASKS PROGRAM COMMAND [ARGUMENT...]
task=$1/task-$SLURM_ARRAY_TASK_ID shard=$SLURM_ARRAY_TASK_ID/$2 program=$3 command=$4
shift 4
export SLURM_CPUS_PER_TASK="${SLURM_CPUS_PER_TASK:-1}"
"$program" "$command" --task "$shard" "$@" >"$task.log" 2>&1
echo "$?" >"$task.status"
