"""Which releases of Hudi judge which table versions."""

from tests.support.covering import covering

NEWEST = "1.2.0"
# Each release with the version that it writes, and then the newest with the older versions.
OWN_VERSIONS = [(NEWEST, 9), ("1.0.2", 8), ("0.15.0", 6)]
JUDGES = [*OWN_VERSIONS, (NEWEST, 8), (NEWEST, 6)]


def judged(usual, **axes):
    """Gives a test a `release`, a `version` and a value of each axis; see `covering`."""
    return covering(("release", "version", *axes), JUDGES, *axes.values(), usual=usual)
