"""Snapshots with a frozen clock. `scripts/test --snapshot-update -n0` redraws them."""

import pytest

from loopdeck.text import use_language
from rig.still import frozen, settled, still_app


@pytest.mark.parametrize(
    ("size", "language"),
    [((32, 24), "en"), ((44, 36), "ja"), ((100, 5), "en"), ((80, 24), "en"), ((160, 48), "en")],
    ids=["side", "side-ja", "strip", "standard", "wide"],
)
def test_layout(snap_compare, size, language):
    use_language(language)
    with frozen() as root:
        app = still_app(root)
        assert snap_compare(app, terminal_size=size, run_before=settled)
        app.first.wait_for_feed()
