"""Uneven rings on CUDA, against the plain dense ring."""

from plain.test_uneven_ring import Case, check_projections


def test_every_feature_at_once(device):
    for seed in range(6):  # one program, with each form of inhibition
        Case(seed, 72).check_protocol(**device)


def test_projections(device):
    check_projections(**device)
