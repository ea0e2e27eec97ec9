"""Files as containers of arrays and text, whatever they mean. Reading one never runs code."""
