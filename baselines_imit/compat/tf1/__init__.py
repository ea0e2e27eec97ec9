"""The parts of TensorFlow 1 that version 2 has dropped altogether. old_tensorflow.py puts them in place."""
