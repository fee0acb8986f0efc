"""Spreads numbered runs over cores or a cluster, and keeps what is finished. It knows no model."""
