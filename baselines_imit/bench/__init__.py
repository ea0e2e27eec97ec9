from baselines_imit.bench.monitor import Monitor, ResultsWriter

__all__ = ["Monitor", "ResultsWriter"]
