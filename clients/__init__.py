"""Suites that run real clients, unmodified, against an installation."""
