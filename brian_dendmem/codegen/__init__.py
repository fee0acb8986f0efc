"""The C++ headers, the templates around them, and their NumPy counterparts."""
