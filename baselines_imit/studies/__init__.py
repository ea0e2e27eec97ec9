"""Many runs: sweeps, tables, plots, and the recipes that reproduce papers."""
