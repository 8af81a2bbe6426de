import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from processes import python_environment
from support.daemon import SANITIZED


@pytest.fixture(scope="session")
def environment(daemon):
    environment = python_environment(daemon, COOP_TEST_MODEL=1)
    if SANITIZED:
        # Python itself is not sanitized, and leaves its objects to the end of the process.
        runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
        environment |= {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    return environment


@pytest.fixture(scope="session")
def model(environment):
    """Runs a test in one process that has the model driver."""
    command = [sys.executable, Path(__file__).with_name("runner.py")]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner:

        def run(*test):
            pickle.dump(test, runner.stdin)
            runner.stdin.flush()
            if fault := pickle.load(runner.stdout):
                pytest.fail(fault, pytrace=False)

        yield run
        runner.stdin.close()
        assert runner.wait(60) == 0


def pytest_itemcollected(item):
    # Its process takes seconds to import the Numbas, so it is started once.
    if "model" in item.fixturenames:
        item.add_marker(pytest.mark.xdist_group("model"))
