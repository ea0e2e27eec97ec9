"""Adapters for TensorFlow, gym, MuJoCo and MPI, and the pieces that every other layer uses."""
