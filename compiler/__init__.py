"""Syntax to a checked model and its analyses."""
