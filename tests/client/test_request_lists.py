"""Request lists, and `coopctl warm`."""

import contextlib
import json
import os
import pty
import subprocess

import pytest
from support.daemon import BUILD, ROOT, SUM

LOAD = SUM | {"op": "load", "with": ["offset"]}
PAIR = [SUM, LOAD]
LINES = "".join(json.dumps(request) + "\n" for request in PAIR)
PRETTY = json.dumps(PAIR, indent="\t")


def expand(user, content, *flags):
    lines = user.text("warm", "--dry-run", user.write("c.json", content), *flags).splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize(
    "saved",
    [
        PRETTY,
        "\ufeff" + PRETTY.replace("\n", "\r\n") + "\r\n\r\n",
        LINES,
        LINES.strip().replace("\n", "\r"),
        "\ufeff" + LINES.replace("\n", "\n\n\ufeff"),
        "# for the build\n" + LINES.replace("\n", "  // {\n"),
        "".join(json.dumps(request, indent=2) for request in PAIR),
        LINES + LINES,
        {"requests": PAIR, "sweep": None},
        {"arch": "sm_90", "dtype": "int8", "requests": [SUM | {"arch": None}, [LOAD]]},
    ],
    ids=lambda saved: "",
)
def test_every_way_of_saving_gives_the_same_requests(user, saved):
    assert expand(user, saved) == PAIR


def test_sweeps_multiply_and_inner_fields_win(user):
    listed = {
        "sweep": {"dtype": ["i32", "f32"], "block_dim": [64, [8, 8]], "arch": "sm_90"},
        "requests": [{"op": "sum"}, {"dtype": "u8", "sweep": {"op": ["load", "store"]}}],
    }
    found = [(each["op"], each["dtype"], each["block_dim"], each["arch"]) for each in expand(user, listed)]
    kinds = [("sum", "i32"), ("sum", "f32"), ("load", "u8"), ("store", "u8")]
    assert sorted(found, key=str) == sorted(
        ((*kind, block, "sm_90") for kind in kinds for block in (64, [8, 8])), key=str
    )


def test_flags_replace_and_sweep(user):
    found = expand(user, SUM, "--arch", "sm_80, sm_100", "--block-dim", "32,8x4")
    assert found == [
        SUM | {"arch": arch, "block_dim": block}
        for arch in ("sm_80", "sm_100")
        for block in (["32"], ["8", "4"])
    ]


@pytest.mark.parametrize(
    ("saved", "complaint"),
    [
        ("", "holds no request"),
        (PRETTY.encode("utf-16"), "save it as UTF-8"),
        (PRETTY.encode("utf-16-le"), "save it as UTF-8"),
        (LINES + '\n {"op": "sum",}', "line 4, column 15: remove the comma"),
        (LINES + '{"op": "su', "ends inside a string"),
        (LINES + '["sum"]', 'c.json:3: a request is an object such as {"op": "sum", ...}, got "sum"'),
        ('{"dtype": "i8", "dtype": "i16"}', "dtype is given twice"),
        ({"Sweep": {"dtype": ["i8"]}}, 'did you mean "sweep"'),
        ({"sweep": ["dtype"]}, "sweep must be an object"),
        ({"sweep": {"dtype": []}}, "has no values"),
        ({"dtype": "i8", "sweep": {"dtype": ["i16"]}}, "both set and swept"),
        ({"sweep": {name: list(range(99)) for name in "abc"}}, "may expand to 100000 requests"),
        ({"sweep": {name: list(range(99)) for name in "abcdefgh"}, "requests": []}, "is empty"),
        ("[" * 99 + "]" * 99, "nest 32 deep"),
    ],
    ids=lambda value: "",
)
def test_a_bad_list_is_refused_before_any_daemon_starts(user, saved, complaint):
    assert complaint in user.refused(2, "warm", user.write("c.json", saved))
    assert not user.sockets.exists()


@pytest.mark.compiler_bound
def test_warm_compiles_the_example_once(served, daemon):
    example = ROOT / "client/examples/requests.json"
    first, second = served.json("warm", example), served.json("warm", example, "-j3")
    assert first["requests"] == first["compiled"] + first["cached"] == 8 and first["compiled"] > 0
    assert (second["cached"], second["compiled"], second["failures"]) == (8, 0, [])
    assert daemon.compile(SUM | {"block_dim": 256, "items_per_thread": 4}).cache == "memory"


def test_one_bad_request_does_not_stop_the_others(served, record):
    listed = served.write("c.json", f"{json.dumps(SUM | {'warp_width': 7})}\n{json.dumps(SUM)}")
    done = served.run("warm", listed, "--jobs", "1")
    assert done.returncode == 1 and "c.json:1: warp_width" in done.err and "1 cached, 1 failed" in done.out
    report = served.json("warm", listed, "--skip-invalid")
    assert (report["cached"], report["skipped"], report["failures"][0]["request"]["warp_width"]) == (1, 1, 7)
    served.refused(1, "warm", listed, "--skip-invalid", "--op", "nothing")


def test_a_terminal_gets_a_progress_bar(served):
    screen, terminal = pty.openpty()
    command = [BUILD / "coopctl", "warm", served.write("c.json", SUM)]
    subprocess.run(command, stdout=terminal, stderr=terminal, env=served.environment, check=True)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", 0) as reader, contextlib.suppress(OSError):
        while chunk := reader.read(4096):
            shown += chunk
    assert b"......] 0/1" in shown and b"\r\x1b[K1 request in" in shown


def compact(request):
    return json.dumps(request, separators=(",", ":"))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_line_that_is_cut_anywhere_costs_no_other_line(user, ending):
    awkward = compact(SUM | {"dtype": {"size": 8}, "inputs": [{"text": '}{"\\'}], "options": {}})
    whole = [SUM | {"block_dim": cut, "inputs": [{"text": '"{\\'}]} for cut in range(1, len(awkward))]
    trace = "".join(awkward[:cut] + ending + compact(each) + ending for cut, each in enumerate(whole, 1))
    done = user.run("warm", "--dry-run", user.write("t.jsonl", trace + awkward[:30]))
    assert done.returncode == 0 and [json.loads(line) for line in done.out.splitlines()] == whole
    assert "t.jsonl:3: passed over" in done.err and f"passed over {len(whole) + 1} lines in all" in done.err


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"op": "sum",}', "remove the comma"),
        (b'{"op": "sum"', "ends inside a string or brackets"),
        (b'{"op":"su' + compact(SUM).encode(), "ends inside a string or brackets"),
        (b"\0" * 40 + compact(SUM).encode(), "a NUL byte"),
        (b'{"op":"\xc3', "not UTF-8"),
    ],
    ids=["typo", "open", "joined", "zeros", "half a character"],
)
def test_a_bad_line_is_a_warning_in_jsonl_and_an_error_elsewhere(user, line, reason):
    content = LINES.encode().replace(b"\n", b"\n" + line + b"\n", 1)
    done = user.run("warm", "--dry-run", user.write("c.JSONL", content))
    assert done.returncode == 0 and [json.loads(each) for each in done.out.splitlines()] == PAIR
    (warning,) = done.err.splitlines()
    assert "c.JSONL:2: passed over a line that is not JSON: " in warning and reason in warning
    assert "not JSON at line" in user.refused(2, "warm", "--dry-run", user.write("c.json", content))
    assert "not JSON at line" in user.refused(2, "warm", "--dry-run", "-", stdin=content)


def test_jsonl_may_have_comments_and_marks(user):
    done = user.run(
        "warm", "--dry-run", user.write("c.jsonl", "\ufeff# {\n" + LINES.replace("\n", " // [\n\n"))
    )
    assert ([json.loads(line) for line in done.out.splitlines()], done.err) == (PAIR, "")


def test_jsonl_with_only_bad_lines_is_refused_with_the_reasons(user):
    complaint = user.refused(2, "warm", user.write("c.jsonl", LINES.encode("utf-16")))
    assert "save it as UTF-8" in complaint and "holds no request" in complaint


def test_a_trace_begins_a_new_line_after_one_that_was_cut_short(served):
    trace = served.write("t.jsonl", compact(LOAD)[:25])
    served.text("compile", served.write("sum.json", SUM), COOP_TRACE=trace)
    assert json.loads(trace.read_text().splitlines()[1]) == SUM
    report = served.json("warm", trace)
    assert report["requests"] == report["bad_lines"] == 1 and "t.jsonl:1" in report["warnings"][0]
    assert "; 1 bad line passed over" in served.text("warm", trace)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        (["--cache-size", "30K"], "raise --cache-size"),
        (["--cache-size", "0", "--memory-size", "30K"], "raise --memory-size"),
        (["--cache-dir", "/dev/null/cache"], "disk tier did not take 4 records"),
        ([], None),
    ],
)
def test_warming_fails_if_the_daemon_cannot_keep_the_records(user, start_daemon, options, warning):
    endpoint = start_daemon(*options).endpoint
    done = user.run("warm", user.write("c.json", SUM), "--block-dim", "32,64,96,128", COOP_ENDPOINT=endpoint)
    assert done.returncode == bool(warning) and (warning in done.err if warning else done.err == "")


def test_warming_refills_a_cache_that_was_emptied(user, start_daemon):
    daemon = start_daemon()
    for _ in range(2):
        user.text("warm", user.write("c.json", SUM), COOP_ENDPOINT=daemon.endpoint)
        (record,) = daemon.cache.glob("records/*/*.rec")
        record.unlink()
