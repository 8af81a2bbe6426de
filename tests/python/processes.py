"""Fresh Python processes that use the checkout's package."""

import os
import subprocess
import sys

from support.daemon import BUILD, ROOT, clean_environment


def python_environment(daemon, **variables):
    paths = [
        ROOT / "client/python",
        ROOT / "tests",
        ROOT / "tests/python",
        *filter(None, [os.environ.get("PYTHONPATH")]),
    ]
    environment = clean_environment(
        PYTHONPATH=os.pathsep.join(map(str, paths)),
        COOP_LIBRARY=BUILD / "libcoopclient.so.0",
        COOP_ENDPOINT=daemon.endpoint,
        XDG_CACHE_HOME=daemon.home / "client-cache",
        **variables,
    )
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return environment


def run_python(daemon, *arguments, check=True, **variables):
    environment = python_environment(daemon, **variables)
    result = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result
