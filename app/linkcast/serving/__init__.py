"""Answering concurrent requests. Nothing here depends on a web framework."""
