"""Options, starting and stopping."""

import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.daemon import BUILD, ROOT, SUM, clean_environment, wait_until
from support.processes import descendants, freeze_next_job, is_alive
from support.requests import dial, nth, wire


def run(tmp_path, *arguments, **variables):
    environment = clean_environment(XDG_RUNTIME_DIR=tmp_path, XDG_CACHE_HOME=tmp_path, **variables)
    command = [BUILD / "coopd", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, cwd=tmp_path)


def test_every_option_is_in_the_manual(tmp_path):
    help_text = run(tmp_path, "--help").stdout
    options = [line.split()[0] for line in help_text.splitlines() if line.startswith("  --")]
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert len(options) > 20 and [option for option in options if f"`{option}" not in manual] == []
    assert run(tmp_path, "--version").stdout.startswith("coopd ")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--cache-dri", "x"], 2, "did you mean --cache-dir?"),
        (["serve"], 2, "serve is not an option"),
        (["--workers"], 2, "needs a value"),
        (["--cache-dir", "--workers", "2"], 2, "needs a value"),
        (["--workers=0"], 2, "more than 0"),
        (["--cache-size", "lots"], 2, "such as 256M"),
        (["--compile-timeout", "-5"], 2, "such as 500ms"),
        (["--warm", "hopper"], 2, "such as sm_90"),
        (["--toolkit", "none", "--toolkit", "x"], 2, "cannot stand beside"),
        (["--pack", "absent"], 2, "absent is not a directory"),
        (["--tls-cert", "x"], 2, "go together"),
        (["--listen", "8080"], 1, "unix:PATH"),
        (["--listen", "http://127.0.0.1"], 1, "HOST:PORT"),
        (["--listen", "http://0.0.0.0:0"], 1, "needs --token-file"),
        (["--listen", "https://127.0.0.1:0"], 1, "needs --tls-cert"),
        (["--listen", "unix:" + "x" * 120], 1, "107 bytes"),
        (["--listen", "unix:absent/sock"], 1, "No such file"),
        (["--listen", "unix:sock", "--token-file", "absent"], 1, "cannot read absent"),
        (["--listen", "unix:sock", "--metrics-token-file", "absent"], 1, "--metrics-token-file: cannot read"),
    ],
)
def test_bad_options(tmp_path, arguments, status, words):
    result = run(tmp_path, *arguments)
    assert result.returncode == status and words in result.stderr
    assert list(tmp_path.glob("sock*")) == []


def test_variables_yield_to_options(start_daemon, tmp_path):
    variables = {"COOPD_WORKERS": "3", "COOPD_MEMORY_SIZE": " 1.5 GiB", "COOPD_QUEUE_SIZE": "9"}
    variables |= {"COOPD_PACK": f"{tmp_path}, {ROOT},", "COOPD_TOOLKIT": "none"}
    info = start_daemon("--queue_size=5", environment=variables).get("/v1/info").json
    assert (info["workers"], info["limits"]["queue_size"], info["toolchains"]) == (3, 5, [])
    assert info["tiers"][0]["limit_bytes"] == 3 << 29
    assert info["tiers"][1]["directories"] == [str(tmp_path), str(ROOT)]
    assert "COOPD_WORKERS" in run(tmp_path, COOPD_WORKERS="many").stderr


def test_what_is_at_the_sockets_path_is_respected(start_daemon, tmp_path):
    daemon = start_daemon("--toolkit", "none")
    assert "another coopd" in run(tmp_path, "--listen", daemon.endpoint).stderr
    (tmp_path / "notes").write_text("mine")
    assert "not a socket" in run(tmp_path, "--listen", "unix:notes").stderr
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(daemon.home / "other"))
        other.listen()
        assert "another program" in run(tmp_path, "--listen", f"unix:{daemon.home}/other").stderr
    assert (tmp_path / "notes").read_text() == "mine" and (daemon.home / "other").exists()
    daemon.kill()
    daemon.start()
    assert daemon.get("/healthz").status == 200


def test_sigterm_finishes_requests_and_leaves_nothing(start_daemon):
    daemon = start_daemon("--workers", "1")
    daemon.compile(nth(0))
    frozen = freeze_next_job(daemon)
    with ThreadPoolExecutor(2) as threads, dial(daemon):
        replies = [threads.submit(daemon.compile, nth(i)) for i in (1, 2)]
        wait_until(lambda: daemon.metric("coopd_queue_depth") == 1, "both requests")
        workers = descendants(daemon.process.pid)
        daemon.process.send_signal(signal.SIGTERM)
        wait_until(lambda: not daemon.socket.exists(), "the socket to go")
        os.kill(frozen, signal.SIGCONT)
        assert [reply.result().cache for reply in replies] == ["compiled", "compiled"]
        assert daemon.process.wait(60) == 0
    assert [pid for pid in workers if Path(f"/proc/{pid}").exists()] == []
    assert sorted(os.listdir(daemon.home)) == ["cache", "log", "tmp"] and os.listdir(daemon.tmpdir) == []


def test_a_drain_has_a_limit(start_daemon):
    daemon = start_daemon("--drain-timeout", "100ms")
    daemon.compile(nth(0))
    frozen = freeze_next_job(daemon)
    with dial(daemon, wire(nth(1))) as client:
        wait_until(lambda: daemon.metric("coopd_jobs_running") == 1, "the job")
        daemon.stop()
        assert client.recv(100).startswith(b"HTTP/1.1 503") and not is_alive(frozen)


def test_stopping_while_a_pch_is_made_leaves_nothing(start_daemon):
    daemon = start_daemon("--warm", "sm_90")
    wait_until(lambda: list(daemon.tmpdir.glob("coopd-pch-*")), "the PCH's directory")
    workers = descendants(daemon.process.pid)
    daemon.stop()
    assert os.listdir(daemon.tmpdir) == [] and not any(map(is_alive, workers))


def test_an_idle_daemon_exits_although_it_is_monitored(start_daemon):
    daemon = start_daemon("--idle-exit", "1s", "--toolkit", "none")

    def monitor():
        try:
            return daemon.get("/metrics").status != 200
        except OSError:
            return True

    wait_until(monitor, "the idle exit")
    assert daemon.process.wait(60) == 0


def test_shutdown(start_daemon):
    daemon = start_daemon("--toolkit", "none")
    assert daemon.post("/v1/shutdown", "").status == 202 and daemon.process.wait(60) == 0


def test_a_clients_text_makes_no_log_line(start_daemon):
    daemon = start_daemon()
    text = '#error first\\\ncoopd: forged \x1b[31m\n#pragma message "\\ncoopd: forged"'
    daemon.post("/v1/link", {"arch": "sm_90", "inputs": [{"name": "k.cu", "type": "cuda", "text": text}]})
    daemon.post("/v1/compile", SUM | {"op": "x\ncoopd: forged"})
    assert "link" in daemon.log and "\ncoopd: forged" not in daemon.log and "\x1b" not in daemon.log
