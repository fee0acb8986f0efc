"""Builds a model, turns it into a program on any backend, and speaks to that program."""
