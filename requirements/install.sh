#!/bin/sh
# Usage: requirements/install.sh PYTHON VENV LOCK
# Creates VENV and installs LOCK and this checkout in it. With MPI=site, uses the MPI already on PATH.
set -eu
python=$1 venv=$2 lock=$3

"$python" -m venv "$venv"
PATH="$(cd "$venv" && pwd)/bin:$PATH"
pip="$venv/bin/python -m pip install --quiet --disable-pip-version-check"

skip='^mpi4py=='
if [ "${MPI:-wheel}" = site ]; then skip='^(mpi4py|mpich)=='; fi
grep -Ev "$skip" "$lock" > "$venv/lock.txt"
$pip --no-deps -r "$venv/lock.txt"

# Python 3.7 has no mpi4py wheel: it compiles against the MPI installed above, far sooner unoptimised.
CFLAGS="-O0 -g0" $pip --no-deps "$(grep '^mpi4py==' "$lock")"
$pip --no-deps --no-build-isolation --editable .
