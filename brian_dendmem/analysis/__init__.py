"""Population analyses, as free functions over one labelled activity type."""
