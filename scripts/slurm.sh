#!/bin/bash
# Runs any solving command on a cluster, and requeues it until it has finished:
#
#   sbatch scripts/slurm.sh RUN_FOLDER ingleton --alphabet 12 --time 86400
#   sbatch scripts/slurm.sh RUN_FOLDER resume
#
# Name a simulator on this line, not in a config.
# All nodes must see RUN_FOLDER. Change the sizes here or on sbatch's command line.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

run=$1 command=$2
shift 2
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
if [ "${SLURM_RESTART_COUNT:-0}" -gt 0 ] && [ -f "$run/checkpoints/last.ckpt" ]; then
    words=(resume "$run")
    for word in "$@"; do
        [[ $word == *.py:* ]] && words+=("$word")  # a simulator must be named again
    done
elif [ "$command" = resume ]; then
    words=(resume "$run" "$@")
else
    words=("$command" "$@" --out "$run")
fi
srun --kill-on-bad-exit entrolab "${words[@]}"
status=$?
# Five minutes before the limit SLURM sends SIGUSR1, on which entrolab saves and exits with 138.
# SIGTERM would also kill W&B's service.
if [ $status -eq 138 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
