"""Headers and templates, rendered by Brian2."""
