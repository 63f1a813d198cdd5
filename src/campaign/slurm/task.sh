#!/bin/sh
# One task of a Slurm job array. It is the same for every campaign: all else comes as arguments.
# Usage: task.sh FOLDER TASKS PROGRAM COMMAND [ARGUMENT...]
folder=$1 shard=$SLURM_ARRAY_TASK_ID/$2 program=$3 command=$4
task=$folder/task-$SLURM_ARRAY_TASK_ID
shift 4
# On NFS, a folder that another machine has just made can take a minute to appear.
waited=0
until [ -d "$folder" ] || [ $waited -ge 90 ]; do
    sleep 1
    waited=$((waited + 1))
done
export SLURM_CPUS_PER_TASK="${SLURM_CPUS_PER_TASK:-1}"
"$program" "$command" --task "$shard" "$@" >"$task.log" 2>&1
echo "$?" >"$task.status"
