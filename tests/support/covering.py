"""Cross products of parameters, of which only the soak runs every case."""

import itertools

import pytest

from tests.support.command import SOAK


def covering(names, *axes, usual):
    """Parametrises a test with the product of `axes` in the soak, and otherwise with `usual`.

    An axis of tuples fills several of the names. `usual` must have each value of each name.
    """
    every = [
        tuple(value for part in case for value in (part if isinstance(part, tuple) else [part]))
        for case in itertools.product(*axes)
    ]
    if strays := set(usual) - set(every):
        raise ValueError(f"{strays} are not in the product")
    for place, name in enumerate(names):
        if missed := {case[place] for case in every} - {case[place] for case in usual}:
            raise ValueError(f"no usual case has the {name} {missed}")
    return pytest.mark.parametrize(names, every if SOAK else usual)
