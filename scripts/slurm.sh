#!/bin/bash
# Runs any solving command on a cluster, and requeues it until it has finished:
#
#   sbatch scripts/slurm.sh RUN_FOLDER ingleton --alphabet 12 --time 86400
#
# All nodes must see RUN_FOLDER. Change the sizes here or on sbatch's command line.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

run=$1
shift
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
if [ -f "$run/checkpoints/last.ckpt" ]; then
    srun --kill-on-bad-exit entrolab resume "$run"
else
    srun --kill-on-bad-exit entrolab "$@" --out "$run"
fi
status=$?
# Five minutes before the limit SLURM sends SIGUSR1, on which entrolab saves and exits with 138.
# SIGTERM would also kill W&B's service.
if [ $status -eq 138 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
