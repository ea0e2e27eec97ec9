#!/bin/sh
# Usage: tests/wheel.sh PYTHON [FOLDER]
# Builds the wheel, and lets pip install it in a clean environment at the newest versions that this Python can have.
# Then, away from the checkout, it checks the physics, the numerics and `exec`, trains GAIL on two ranks and evaluates it.
# The work is done in a temporary folder, or in FOLDER, which is kept.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
if [ $# -gt 1 ]; then
  mkdir "$2"
  folder=$(cd "$2" && pwd)
else
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
fi

unset PYTHONPATH PYTHONDONTWRITEBYTECODE
"$1" -m venv "$folder/venv"
PATH="$folder/venv/bin:$PATH"
cd "$folder"

# From a copy, since setuptools would pack what an earlier build has left in the checkout.
mkdir source
for name in baselines_imit data setup.py pyproject.toml README.md LICENSE; do
  cp -R "$checkout/$name" source
done
pip wheel --quiet --no-deps ./source
rm -r source

wheel=$(echo baselines_imit-*.whl)
pip install --quiet --no-compile "${wheel}[mpich,old-code,test]"
pip check
python --version
pip freeze | grep -iE '^(tensorflow([-_]cpu)?|mujoco|gym|gymnasium|numpy)=='

cp -R "$checkout/tests" "$checkout/data" "$checkout/pyproject.toml" .
pytest --quiet tests/envs/test_envs.py tests/envs/test_v3_tasks.py tests/envs/test_whole_rollout.py \
  tests/algorithms/test_golden_numerics.py
baselines-imit exec -m pytest --quiet tests/aliased_checks.py tests/aliased_gym.py tests/aliased_libraries.py

mpirun -np 2 baselines-imit --alg=gail --env=Hopper-v2 --max_iters=3 --num_eval=0 --log_path=hopper
baselines-imit evaluate hopper --episodes 2
echo "The wheel works with $(python --version)."
