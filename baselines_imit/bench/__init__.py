from baselines_imit.bench.monitor import Monitor, ResultsWriter
from baselines_imit.bench.results import LoadMonitorResultsError, get_monitor_files, load_results

__all__ = ["LoadMonitorResultsError", "Monitor", "ResultsWriter", "get_monitor_files", "load_results"]
