#!/bin/sh
# Usage: requirements/create.sh PYTHON VENV
# Creates VENV for TensorFlow 2. One that exists keeps its Python, since two versions cannot share the packages.
set -eu
python=$1 venv=$2

[ -x "$venv/bin/pip" ] && exit
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 8))'; then
  echo "error: $python is not Python 3.8 or later. Name one that is, as in \`make train PYTHON=python3.11\`." >&2
  echo "With Python 3.7, \`make install-legacy PYTHON37=$python\` installs TensorFlow 1.15 in .venv-legacy." >&2
  exit 2
fi
"$python" -m venv "$venv"
