#!/bin/bash
# One run on two machines, which resumes after pre-emption and after the time limit: sbatch resume.sbatch [FLAGS]
# Slurm sends SIGTERM first, on which the ranks save. Without that, the run goes back at most 20 iterations.
# A requeued job may get other machines, so runs/ must be on a disk that rank 0 sees from any of them.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@120
#SBATCH --requeue
#SBATCH --open-mode=append

# --mpi=pmi2 is for MPICH, and --mpi=pmix for Open MPI.
srun --mpi=pmi2 python -m baselines_imit.run --alg=gail --env=Walker2d-v2 --keep_last=1 --resume=auto \
  --log_path="runs/$SLURM_JOB_ID" "$@"
status=$?

# Slurm requeues a pre-empted job, but not one that is out of time. Then only the ranks get the signal, and end with 143.
if [ $status = 143 ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
