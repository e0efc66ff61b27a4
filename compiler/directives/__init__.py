"""Directives to analyses."""
