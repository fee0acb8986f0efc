"""The dendrite paper's theory, and weight design."""
