"""Bayesian networks that experts write by hand."""
