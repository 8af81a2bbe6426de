from contextlib import ExitStack

import pytest
from support.daemon import TORTURE, Daemon


def pytest_runtest_setup(item):
    if item.get_closest_marker("thorough") and not TORTURE:
        pytest.skip("one more variant of a slow test; run `make torture`")


@pytest.fixture(scope="session")
def daemon():
    """One daemon for the tests that leave it as they found it, since warming a profile takes seconds."""
    with Daemon() as running:
        yield running


@pytest.fixture
def start_daemon():
    """Starts daemons of the test's own, and checks at the end that each exits cleanly."""
    with ExitStack() as stack:
        yield lambda *options, **settings: stack.enter_context(Daemon(*options, **settings))
