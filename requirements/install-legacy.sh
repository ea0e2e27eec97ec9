#!/bin/sh
# Usage: requirements/install-legacy.sh PYTHON37 VENV
# Creates VENV and installs all of legacy.txt and this checkout in it. With MPI=site, uses the MPI already on PATH.
# Nothing outside the lock is downloaded, and pip checks its hashes.
set -eu
python=$1 venv=$2 lock=requirements/legacy.txt

"$python" -m venv "$venv"
PATH="$(cd "$venv" && pwd)/bin:$PATH"
pip="$venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation"

# Installs the entries of the lock that grep picks with these arguments. An entry's hashes are joined to its line.
install_entries() {
  awk '{ if (sub(/\\$/, "")) printf "%s", $0; else print }' "$lock" | grep -E "$@" > "$venv/lock.txt"
  $pip -r "$venv/lock.txt"
}

later='mpi4py'
if [ "${MPI:-wheel}" = site ]; then later='mpi4py|mpich'; fi
install_entries '^(setuptools|wheel|packaging)=='
install_entries -v "^($later)=="

# Python 3.7 has no mpi4py wheel: it compiles against the MPI installed above, far sooner unoptimised.
export CFLAGS="-O0 -g0"
install_entries '^mpi4py=='
$pip --editable .
