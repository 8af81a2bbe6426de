"""Runs a program with a file system of the test's own over a directory, which no other process sees."""

import functools
import subprocess

import pytest

UNSHARE = ["unshare", "--map-root-user", "--mount"]


@functools.cache
def can_mount():
    return (
        subprocess.run([*UNSHARE, "mount", "-t", "tmpfs", "none", "/tmp"], capture_output=True).returncode
        == 0
    )


def with_tmpfs(directory, size, then="true"):
    """A wrapper for a command. `then` is a line of shell that runs in the new directory first."""
    if not can_mount():
        pytest.skip("this user may not make a mount namespace")
    script = f'mount -t tmpfs -o size={size} none "$0" && (cd "$0" && {then}) && exec "$@"'
    return [*UNSHARE, "sh", "-c", script, directory]
