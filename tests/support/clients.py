"""Runs coopctl, and a C program on libcoopclient, as a user with a home of their own."""

import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.daemon import BUILD, clean_environment

# CoopStatus
ARGUMENT, MEMORY, UNREACHABLE, TIMEOUT, PROTOCOL, DENIED, REQUEST = range(1, 8)
COMPILE, TOOLCHAIN, NOT_FOUND, BUSY, DAEMON, GPU, CANCELLED = range(8, 15)


@dataclass
class Outcome:
    """One line from tests/client/frontend.c."""

    status: int = 0
    message: str = ""
    key: str = ""
    data: str = ""
    endpoint: str = ""

    @staticmethod
    def read(line):
        verdict, first, rest = line.rstrip("\n").split(" ", 2)
        return Outcome(int(first), rest) if verdict == "error" else Outcome(0, "", first, *rest.split(" ", 1))


class Frontend:
    def __init__(self, environment, wrapper=(), program="frontend", **popen):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(
            [*wrapper, BUILD / "tests" / program], env=environment, text=True, **pipes, **popen
        )
        assert (greeting := self.process.stdout.readline()) == "open\n", greeting

    def send(self, action, argument=""):
        print(
            action,
            argument if isinstance(argument, str) else json.dumps(argument),
            file=self.process.stdin,
            flush=True,
        )

    def line(self):
        line = self.process.stdout.readline()
        assert line, f"the frontend ended with {self.process.wait()}:\n{self.process.stderr.read()}"
        return line

    def __call__(self, action, argument):
        self.send(action, argument)
        return Outcome.read(self.line())

    def close(self):
        """Reading to the end also shows that no daemon holds the pipes."""
        if self.process.returncode is None:
            assert self.process.communicate(timeout=60) == ("", "")
            assert self.process.returncode == 0


class User:
    """Has a private socket directory and cache, so that "auto" reaches no daemon but the test's own."""

    def __init__(self, wrapper=(), **variables):
        self.wrapper, self.programs = wrapper, BUILD
        self.home = Path(tempfile.mkdtemp(prefix="coopd-user-"))
        self.sockets = self.home / "coopd"
        self.cache = self.home / "cache/coopd"
        self.environment = clean_environment(
            XDG_RUNTIME_DIR=self.home, XDG_CACHE_HOME=self.home / "cache", no_proxy="*", **variables
        )
        self.frontends = []

    def env(self, variables):
        return self.environment | {name: str(value) for name, value in variables.items()}

    def run(self, *words, stdin=b"", **variables):
        command = [*self.wrapper, self.programs / "coopctl", *map(str, words)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, cwd=self.home, env=self.env(variables)
        )
        done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        assert (
            done.returncode in (0, 1, 2) and "Sanitizer" not in done.err and "runtime error" not in done.err
        ), done.err
        return done

    def text(self, *words, **how):
        """Runs coopctl, which must succeed."""
        done = self.run(*words, **how)
        assert done.returncode == 0, done.out + done.err
        return done.out

    def json(self, *words, **how):
        return json.loads(self.text(*words, "--json", **how))

    def refused(self, status, *words, **how):
        """Runs coopctl, which must exit with `status`; returns its complaint."""
        done = self.run(*words, **how)
        assert done.returncode == status, done.out + done.err
        return done.err

    def write(self, name, content):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def frontend(self, pass_fds=(), program="frontend", **variables):
        self.frontends.append(
            Frontend(self.env(variables), self.wrapper, program, cwd=self.home, pass_fds=pass_fds)
        )
        return self.frontends[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            for frontend in self.frontends:
                frontend.close()
        finally:
            for socket in self.sockets.glob("*.sock"):
                self.text("stop", "--endpoint", str(socket).replace(",", "\\,"))
            logs = "".join(log.read_text() for log in self.sockets.glob("*.log"))
            shutil.rmtree(self.home, ignore_errors=True)
        assert "Sanitizer" not in logs and "runtime error:" not in logs, logs
