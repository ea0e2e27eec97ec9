#!/bin/sh
# Usage: requirements/install.sh VENV [--compile] EXTRA...
# Installs this checkout and these extras of setup.py in VENV, at the versions in current.txt.
# --compile also byte-compiles, which spares every rank of a first run from doing so for TensorFlow.
set -eu
python=$1/bin/python lock=requirements/current.txt
pip_flag=--no-compile uv_flag=--no-compile-bytecode
shift
if [ "$1" = --compile ]; then
  pip_flag=--compile uv_flag=--compile-bytecode
  shift
fi
extras=$(echo "$@" | tr ' ' ,)

with_pip() {
  "$python" -m pip install --quiet --disable-pip-version-check --constraint "$lock" "$@"
}

# uv is several times faster. pip takes over where uv has no wheel, or fails, since uv does not read pip's configuration.
install() {
  "$python" -m uv pip install --quiet --python "$python" --constraint "$lock" --no-build-isolation "$uv_flag" "$@" ||
    with_pip --no-build-isolation "$pip_flag" "$@"
}

is_at_least() {
  "$python" -c "import sys; sys.exit(sys.version_info < (3, $1))"
}

echo "Installing baselines_imit[$extras]"
for extra in "$@"; do
  case $extra in docs | lint | mlflow | onnx | ray | robotics | wandb)
    is_at_least 11 || echo "The extra $extra is left out: it needs Python 3.11 or later."
  esac
done
[ -x "$(dirname "$python")/uv" ] || with_pip --only-binary uv uv || true
install setuptools wheel
install --editable ".[$extras]"

# These two ask for packages that clash with ours, and work without them. tf-keras must match TensorFlow's release.
case ",$extras," in *,stable-baselines,*)
  install --no-deps stable-baselines==2.10.2
esac
case ",$extras," in *,old-code,*)
  # Python 3.8's TensorFlow still has Keras 2.
  if is_at_least 9; then
    release=$("$python" -m pip freeze | sed -nE 's/^tensorflow([-_]cpu)?==([0-9]+\.[0-9]+).*/\2/p')
    install --no-deps "tf-keras==$release.0"
  fi
esac
