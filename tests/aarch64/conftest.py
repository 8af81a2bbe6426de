import os

import pytest


def pytest_runtest_setup():
    if not os.environ.get("COOP_TEST_AARCH64"):
        pytest.skip("cross-builds and emulates; run `make test-aarch64`")
