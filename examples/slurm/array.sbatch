#!/bin/bash
# Three independent runs, one for each seed: sbatch array.sbatch [FLAGS]
# There is no srun or mpirun, so no task takes the others for ranks. A task that is started again goes on.
#SBATCH --array=0-2
#SBATCH --ntasks=1
#SBATCH --mem=2G
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

exec python -m baselines_imit.run --alg=gail --env=Hopper-v2 --num_env=8 --keep_last=1 --resume=auto \
  --seed="$SLURM_ARRAY_TASK_ID" --log_path="runs/seed_$SLURM_ARRAY_TASK_ID" "$@"
