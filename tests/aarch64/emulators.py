"""Runs what `make test-aarch64` has built: a daemon under qemu-user, or a script on an emulated machine."""

import shutil
import subprocess
from pathlib import Path

from support.daemon import BUILD, ROOT, Daemon

WORK = BUILD / "aarch64"
PARTS = WORK / "parts"


def start_on(cpu, toolkit, *options):
    """`toolkit` is "cu12", "cu13" or None."""
    options = ["--toolkit", PARTS / cpu / toolkit if toolkit else "none", "--warm", "none", *options]
    if cpu == "x86_64":
        return Daemon(*options)
    emulator = shutil.which("qemu-aarch64")
    return Daemon(
        *options,
        "--compile-timeout",
        "30m",
        wrapper=[emulator, "-E", f"LD_PRELOAD={WORK}/build/tests/emulated_exec.so"],
        environment={"EMULATOR": emulator, "QEMU_LD_PREFIX": PARTS / "root"},
        program=WORK / "build/coopd",
    )


def boot(home):
    """Runs home/script on Linux with 64 KiB pages, and returns what the console showed. See `init`."""
    shutil.copy(Path(__file__).with_name("init"), home)
    command = ["qemu-system-aarch64", "-machine", "virt", "-cpu", "neoverse-n1", "-smp", "2", "-m", "4G"]
    command += ["-nographic", "-nic", "none", "-no-reboot", "-kernel", PARTS / "Image"]
    shares = {"/dev/root": PARTS / "root", "home": home, "work": WORK, "checkout": ROOT}
    for number, (tag, folder) in enumerate(shares.items()):
        access = "" if tag == "home" else ",readonly=on"
        command += ["-fsdev", f"local,id=s{number},path={folder},security_model=none,multidevs=remap{access}"]
        command += ["-device", f"virtio-9p-device,fsdev=s{number},mount_tag={tag}"]
    start = "busybox mount -t 9p -o cache=loose home /mnt && exec busybox sh /mnt/init"
    settings = "console=ttyAMA0 quiet panic=-1 rootfstype=9p rootflags=cache=loose ro"
    command += ["-append", f'{settings} init=/bin/busybox -- sh -c "{start}"']
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=3000)
    return (done.stdout + done.stderr).decode(errors="replace")
