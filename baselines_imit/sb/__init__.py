"""The learners of stable-baselines 2.10 itself, on the legacy stack."""
