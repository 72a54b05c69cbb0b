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
#SBATCH --signal=TERM@300
#SBATCH --requeue
#SBATCH --open-mode=append

run=$1
shift
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
if [ -f "$run/checkpoints/last.ckpt" ]; then
    srun entrolab resume "$run"
else
    srun entrolab "$@" --out "$run"
fi
status=$?
# Five minutes before the limit SLURM sends SIGTERM, on which entrolab saves and exits with 143.
if [ $status -eq 143 ]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
