from baselines_imit.bench.benchmarks import (
    find_task_for_env_id_in_any_benchmark,
    get_benchmark,
    get_task,
    list_benchmarks,
    register_benchmark,
)
from baselines_imit.bench.monitor import Monitor, ResultsWriter
from baselines_imit.bench.results import LoadMonitorResultsError, get_monitor_files, load_results

__all__ = [
    "LoadMonitorResultsError",
    "Monitor",
    "ResultsWriter",
    "find_task_for_env_id_in_any_benchmark",
    "get_benchmark",
    "get_monitor_files",
    "get_task",
    "list_benchmarks",
    "load_results",
    "register_benchmark",
]
