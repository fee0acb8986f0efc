"""The same models, written as well as we can for other tools."""
