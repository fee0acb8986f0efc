"""GRU networks for the Remember-1st/Remember-2nd task."""
