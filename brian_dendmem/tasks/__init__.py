"""The Remember-1st/Remember-2nd task."""
