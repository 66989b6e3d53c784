"""Writes the boundary of the operator library from the tables in src/ops."""
