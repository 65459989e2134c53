"""Asking in bulk, from tables to tables."""
