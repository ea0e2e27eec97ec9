"""Compatible policy search."""
