"""The one place that imports mpi4py, and only under a launcher: a single process needs no MPI."""

from __future__ import annotations

import functools
import hashlib
import os
import pickle
import sys
import time
from typing import Any, Callable, NoReturn, TypeVar

import numpy as np

from baselines_imit.runtime.crowd import Crowd
from baselines_imit.runtime.errors import TrainingError, UserError

T = TypeVar("T")

_YIELD_SECONDS = 0.002  # of CPU time; a wait that has used this much sleeps, so that busy ranks can move to its core
_SLEEP_SECONDS = 0.0005


def _from_launcher(*names: str) -> int | None:
    return next((int(os.environ[name]) for name in names if name in os.environ), None)


def launcher_rank() -> int:
    """This process's rank according to the launcher, without loading MPI."""
    return _from_launcher("PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK") or 0


def usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def launched() -> bool:
    """Whether this process is one of several ranks that have joined."""
    return _job is not None


def _as_bytes(tree: Any) -> bytes:
    if isinstance(tree, (dict, list, tuple)):
        return b"".join(map(_as_bytes, tree.values() if isinstance(tree, dict) else tree))
    return tree.tobytes() if isinstance(tree, np.ndarray) else repr(tree).encode()


class World:
    """The ranks of a run. Every rank must call the same methods in the same order."""

    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.rank: int = comm.Get_rank() if comm is not None else 0
        self.size: int = comm.Get_size() if comm is not None else 1
        self._crowded = False  # whether this machine has more ranks than cores
        self._crowd: Crowd | None = None

    def sum(self, values: Any) -> np.ndarray:
        values = np.asarray(values, order="C")
        if self.size == 1:
            return values
        if self._crowd is not None:
            return self._crowd.sum(values)
        total = np.empty_like(values)
        self._wait(self.comm.Iallreduce(values, total))
        return total

    def mean(self, values: Any) -> np.ndarray:
        return np.asarray(values) if self.size == 1 else self.sum(values) / self.size

    def allgather(self, value: T) -> list[T]:
        """Every rank's value, in rank order."""
        if self.size == 1:
            return [value]
        if self._crowd is not None:
            return [pickle.loads(it) for it in pickle.loads(self._crowd.combine(pickle.dumps(value, 4), pickle.dumps))]
        mine = np.frombuffer(pickle.dumps(value, protocol=4), np.uint8)
        sizes = np.empty(self.size, np.int64)
        my_size = np.array([len(mine)], np.int64)
        self._wait(self.comm.Iallgather(my_size, sizes))
        joined = np.empty(sizes.sum(), np.uint8)
        self._wait(self.comm.Iallgatherv(mine, (joined, sizes.tolist())))
        return [pickle.loads(part.tobytes()) for part in np.split(joined, np.cumsum(sizes)[:-1])]

    def from_root(self, compute: Callable[[], T]) -> T:
        """Calls `compute` on rank 0 and gives all ranks its result, or its UserError."""
        if self.size == 1:
            return compute()
        result: Any = None
        if self.rank == 0:
            try:
                result = compute()
            except UserError as error:
                result = error
        result = self.allgather(result)[0]
        if isinstance(result, UserError):
            raise result
        return result

    def check_identical(self, what: str, tree: Any) -> None:
        """`tree` is an array, a plain value, or dicts and lists of them."""
        if self.size == 1:
            return
        digests = self.allgather(hashlib.sha256(_as_bytes(tree)).digest())
        strays = [str(rank) for rank, digest in enumerate(digests) if digest != digests[0]]
        if strays:
            raise TrainingError(
                f"The {what} on rank {', '.join(strays)} differ from those on rank 0. Run all ranks on one type of "
                "processor with the same libraries, and change weights only in the same way on all of them."
            )

    def _wait(self, request: Any) -> None:
        if not self._crowded:
            request.Wait()
            return
        # MPI's own wait spins, and would take the core from the ranks that it is waiting for.
        start = time.process_time()
        while not request.Test():
            if time.process_time() - start < _YIELD_SECONDS:
                os.sched_yield()
            else:
                time.sleep(_SLEEP_SECONDS)


class _Job(World):
    """All ranks of the launcher's job, with the means to end it."""

    def __init__(self, comm: Any) -> None:
        super().__init__(comm)
        self._failures = comm.Dup()  # apart from the collective that the other ranks may be in
        cores = set().union(*self.allgather(usable_cores()))  # a launcher may bind each rank to one
        by_slurm = self.size if _from_launcher("SLURM_STEP_NUM_NODES") == 1 else 1
        ranks_here = _from_launcher("MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE") or by_slurm
        self._crowded = ranks_here > len(cores)
        if self._crowded and ranks_here == self.size:
            self._crowd = Crowd(self.rank, self.size, self.from_root)

    def all_failed(self, seconds: float) -> bool:
        request = self._failures.Ibarrier()
        deadline = time.monotonic() + seconds
        while not request.Test():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return True


_job: _Job | None = None


@functools.lru_cache(maxsize=None)
def world() -> World:
    """All ranks under a launcher; otherwise this process alone."""
    global _job
    started = _from_launcher("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
    if _is_alone(started) and "mpi4py.MPI" not in sys.modules:
        return World()
    try:
        MPI = _load_without_starting()
    except (ImportError, RuntimeError) as error:
        raise UserError(
            f"This run was started by an MPI launcher, but mpi4py does not load ({str(error).splitlines()[0]}). "
            "In the checkout, run `pip install '.[mpich]'`, or `pip install '.[mpi]'` to use the site's MPI."
        ) from None
    if not MPI.Is_initialized():
        _refuse_foreign_launcher(MPI.get_vendor()[0])
        MPI.Init_thread()
    if started not in (None, MPI.COMM_WORLD.Get_size()):
        raise UserError(
            f"The launcher started {started} ranks but the MPI library sees {MPI.COMM_WORLD.Get_size()}: they come "
            "from different MPI installations. Use the mpirun that belongs to the library that mpi4py loads."
        )
    if MPI.COMM_WORLD.Get_size() == 1:
        return World()
    _job = _Job(MPI.COMM_WORLD)
    _abort_on_uncaught_exceptions()
    return _job


def _refuse_foreign_launcher(vendor: str) -> None:
    """Starting MPI would abort, with no hint at the cause."""
    programs = os.path.dirname(sys.executable)
    if "OMPI_COMM_WORLD_SIZE" in os.environ and vendor != "Open MPI":
        raise UserError(
            f"This run was started by Open MPI's launcher, but mpi4py loads {vendor}. Use the mpirun "
            f"that belongs to it, such as {programs}/mpirun, or uninstall the mpich package."
        )
    is_from_wheel = vendor == "MPICH" and sys.prefix != sys.base_prefix and os.path.exists(f"{programs}/mpichversion")
    if is_from_wheel and "PMIX_RANK" in os.environ and "PMI_RANK" not in os.environ:
        raise UserError("This run was started with PMIx, which the mpich package does not speak. Give srun --mpi=pmi2.")


def _is_alone(started: int | None) -> bool:
    """`started` is the number of ranks that mpirun gives. PMIx gives a rank but no number, so Slurm's is used."""
    if started is None and "PMIX_RANK" in os.environ:
        return launcher_rank() == 0 and _from_launcher("SLURM_STEP_NUM_TASKS") == 1
    return started in (None, 1)


def _load_without_starting() -> Any:
    import mpi4py

    before = mpi4py.rc.initialize, mpi4py.rc.finalize
    mpi4py.rc.initialize, mpi4py.rc.finalize = False, True
    try:
        from mpi4py import MPI
    finally:
        mpi4py.rc.initialize, mpi4py.rc.finalize = before
    return MPI


def refuse_lone_tasks() -> None:
    """Slurm's srun starts its tasks as ranks only if it speaks the MPI library's protocol."""
    tasks = _from_launcher("SLURM_STEP_NUM_TASKS") or 1
    under_mpirun = any(name in os.environ for name in ("MPI_LOCALNRANKS", "OMPI_COMM_WORLD_SIZE"))
    if tasks > 1 and world().size == 1 and not under_mpirun and not os.environ.get("BASELINES_IMIT_LONE"):
        raise UserError(
            f"srun started {tasks} tasks that MPI does not see as ranks, so each would be a run of its own. Add "
            "--mpi=pmi2 for MPICH or --mpi=pmix for Open MPI. If lone runs are meant, set BASELINES_IMIT_LONE=1."
        )


def fail(message: str, status: int) -> NoReturn:
    """Ends the job. If all ranks fail together only rank 0 speaks; a rank that fails alone aborts the rest."""
    if _job is not None and not _job.all_failed(seconds=3):
        print(f"[rank {_job.rank}] {message}", file=sys.stderr)
        _abort(status)
    if launcher_rank() == 0:
        print(message, file=sys.stderr, flush=True)
    elif _job is None:
        time.sleep(1)  # a launcher may kill rank 0, before it has spoken, once another rank has gone
    raise SystemExit(status)


def _abort(status: int) -> None:
    assert _job is not None
    sys.stdout.flush()
    sys.stderr.flush()
    time.sleep(0.3)  # lets the launcher forward the message
    _job.comm.Abort(status)


def _abort_on_uncaught_exceptions() -> None:
    """Otherwise the rank would wait in MPI_Finalize for the others, which wait for it."""
    report = sys.excepthook

    def report_and_abort(*exception: Any) -> None:
        report(*exception)
        _abort(1)

    sys.excepthook = report_and_abort
