"""What /proc says of a daemon and its workers."""

import os
import signal
from pathlib import Path

from support.daemon import wait_until


def status(pid):
    """The fields of /proc/PID/status; empty once the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def is_alive(pid):
    return status(pid).get("State", "Z")[0] not in "ZX"


def descendants(pid, name=None):
    """The living processes below `pid`; with `name`, only those so named."""
    family = {int(entry): status(entry) for entry in os.listdir("/proc") if entry.isdigit()}
    found = [pid]
    for parent in found:
        found += [child for child, fields in family.items() if fields.get("PPid") == str(parent)]
    return [p for p in found[1:] if family[p]["State"][0] not in "ZX" and name in (None, family[p]["Name"])]


def zygotes(daemon):
    """Only the daemon's own children, since a new fork has its zygote's name until it first runs."""
    parent = daemon.process.pid
    return [pid for pid in descendants(parent, "coopd-zygote") if status(pid).get("PPid") == str(parent)]


def forks(daemon):
    return descendants(daemon.process.pid, "coopd-job")


def idle_fork(daemon):
    """The one fork that waits for the next job of a daemon with one profile."""

    def settled():
        found = forks(daemon)
        asleep = len(found) == 1 and status(found[0]).get("State", "")[:1] == "S"
        return asleep and Path(f"/proc/{found[0]}/fd/3").exists() and found[0]

    return wait_until(settled, "a spare fork")


def freeze_next_job(daemon):
    """Stops the spare fork, so that the next job hangs until the returned process is continued or killed."""
    pid = idle_fork(daemon)
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: status(pid)["State"][0] == "T", "the fork to stop")
    return pid


def resident_bytes(pid):
    return int(status(pid)["VmRSS"].split()[0]) * 1024


def descriptor_count(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))
