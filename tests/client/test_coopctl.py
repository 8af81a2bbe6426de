"""coopctl's command line, and its commands that talk to a daemon."""

import json
import re
import subprocess

import pytest
from support.daemon import BUILD, OCTETS, ROOT, SUM

SUM_FLAGS = ["--arch", "sm_90", "--op", "sum", "--dtype", "float32", "--block-dim", "128"]


def test_every_command_has_help(user):
    commands = re.findall(r"^  (\w+(?: \w+)?) ", user.text("--help"), re.M)
    assert len(commands) == 15
    for command in commands:
        text = user.text(*command.split(), "--help")
        assert text.startswith(f"Usage: coopctl {command}") and "--json" in text and "-o, --output" in text
    assert user.text("help", "warm") == user.text("warm", "-h")
    assert re.fullmatch(r"coopctl \d+\.\d+\.\d+\n", user.text("--version"))
    assert not user.sockets.exists()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "name one of these commands"),
        ("compil", 'did you mean "compile"'),
        ("cache prun", 'did you mean "cache prune"'),
        ("status --jsn", "did you mean --json"),
        ("status extra", 'unexpected "extra"'),
        ("pack create only-a-directory", "usage: coopctl pack create DIR"),
        ("compile --op sum -o", "--output needs a value"),
        ("compile --op sum -o a -o b", "given twice"),
        ("compile sum", "write --op sum"),
        ("compile k.cu", "coopctl link"),
        ("compile", "standard input: not JSON"),
        ("compile --arch 90 --op sum --dtyp i32 --block-dim 32", 'did you mean "dtype"'),
        (
            "compile --arch 90 --dtype i32 --block-dim 32 --op sum --op load --algorithm x",
            "(at /primitives/1/algorithm)",
        ),
        ("primitives radixsort", 'did you mean "radix_sort"'),
    ],
)
def test_a_mistake_is_named(served, words, complaint):
    assert complaint in served.refused(2, *words.split())


def test_flags_files_and_standard_input_give_one_key(served, record):
    saved = b"\xef\xbb\xbf" + json.dumps(SUM, indent=2).replace("\n", "\r\n").encode()
    assert {
        served.json("compile", *SUM_FLAGS)["key"],
        served.json(
            "--timeout",
            "1m",
            "compile",
            "--block_dim=128x1",
            "--dtype=F32",
            "--op=sum",
            "--arch=9.0",
            "--broadcast",
        )["key"],
        served.json("compile", served.write("sum.json", saved))["key"],
        served.json("compile", stdin=saved)["key"],
        served.json("compile", "-", "--dtype", "f32", stdin=json.dumps(SUM | {"dtype": "i8"}).encode())[
            "key"
        ],
    } == {record.key}


def test_a_field_belongs_to_the_op_before_it(served):
    flags = "--dtype i32 --block-dim 16,8 --op load --with valid_items,offset --with oob_default"
    flags += " --op reduce --dtype f64 --no-broadcast --operator.symbol my_op --arch sm_90"
    load, reduce = (each["request"] for each in served.json("plan", *flags.split())["primitives"])
    assert (load["dtype"], load["block_dim"], len(load["with"])) == ("int32", [16, 8, 1], 3)
    assert (reduce["dtype"], reduce["broadcast"], reduce["operator"]) == (
        "float64",
        False,
        {"symbol": "my_op"},
    )


def test_a_groups_fields_before_the_first_op_belong_to_all(served):
    flags = "--arch sm_90 --dtype i32 --block-dim 64 --group cluster --cluster-dim 2x2 --op load --op sum"
    flags += " --op sort --group warps --warps-per-group 2 --comparator.symbol less --comparator.state"
    load, total, sort = (each["request"] for each in served.json("plan", *flags.split())["primitives"])
    assert load["cluster_dim"] == total["cluster_dim"] == [2, 2, 1]
    assert (sort["warps_per_group"], sort["comparator"]) == (2, {"symbol": "less", "state": True})


def test_code_and_header_go_where_they_are_sent(served, daemon):
    payload, manifest = daemon.compile(SUM, OCTETS).body, daemon.compile(SUM).json
    report = served.text("compile", *SUM_FLAGS, "-o", "sum.ltoir", "--header", "sum.h")
    assert manifest["primitives"][0]["declaration"] in report and manifest["key"] in report
    assert (served.home / "sum.ltoir").read_bytes() == payload
    assert (served.home / "sum.h").read_text() == manifest["header"]
    assert served.run("compile", *SUM_FLAGS, "-o", "-").stdout == payload

    (served.home / "link").symlink_to("target")
    served.text("plan", *SUM_FLAGS, "-o", "link")
    assert (served.home / "target").read_text() == daemon.post("/v1/plan", SUM).json["source"]
    assert "No such file" in served.refused(1, "compile", *SUM_FLAGS, "-o", "absent/sum.ltoir")


def test_a_failure_under_json_is_json_and_leaves_the_output_alone(served):
    output = served.write("out", "precious")
    done = served.run("compile", *SUM_FLAGS, "--group", "grid", "--json", "-o", output)
    error = json.loads(done.out)["error"]
    assert (done.returncode, error["code"], error["field"]) == (2, "invalid_value", "/group")
    served.refused(2, "primitives", "nothing", "-o", output)
    assert output.read_text() == "precious"


def test_link_takes_sources_and_headers(served):
    served.write("src/util/scale.h", "#define SCALE 3\n")
    kernel = (
        '#include <coop.h>\n#include "util/scale.h"\nextern "C" __global__ void entry(float* x)\n{\n%s\n}\n'
    )
    words = ["link", "src/k.cu", "src/util/scale.h", *SUM_FLAGS, "--symbol", "total"]
    served.write("src/k.cu", kernel % "float v = SCALE * x[threadIdx.x]; total(&v, &v); x[threadIdx.x] = v;")
    served.text(*words, "--options.max-registers", "32", "-o", "k.cubin")
    cubin = (served.home / "k.cubin").read_bytes()
    assert cubin.startswith(b"\x7fELF") and b".text.entry" in cubin
    ptx = served.text(*words, "--format", "ptx", "-o", "-")
    assert ".entry entry" in ptx and "\0" not in ptx

    served.write("src/k.cu", kernel % "undeclared();")
    assert "k.cu(5)" in served.refused(1, *words)


def test_primitives_shows_all_that_the_daemon_describes(served, daemon):
    catalogue = daemon.get("/v1/primitives").json
    ops = catalogue["primitives"] + catalogue["row_primitives"]
    listing = served.text("primitives")
    for op in ops:
        assert re.search(f"^{op['op']} ", listing, re.M)
        page = served.text("primitives", op["op"])
        choices = [choice for option in op["options"] for choice in option.get("choices", [])]
        assert all(each["name"] in page for each in op["options"] + op["params"] + choices)
        assert op["example"] in [json.loads(line) for line in page.splitlines() if line.startswith("  {")]
    assert served.json("primitives", "Exclusive-Sum")["op"] == "exclusive_scan"


def test_status_describes_the_daemon(served, daemon):
    served.text("status", "--json", "-o", "status.json")
    info = json.loads((served.home / "status.json").read_text())
    assert info["pid"] == daemon.process.pid
    text = served.text("status")
    assert all(str(fact) in text for fact in (info["pid"], daemon.cache, info["toolchains"][0]["nvrtc"]))


def examine(user, **variables):
    done = user.run("doctor", "--json", **variables)
    checks = json.loads(done.out)["checks"]
    assert done.returncode == any(check["verdict"] == "fail" for check in checks)
    assert all(check["advice"] for check in checks if check["verdict"] in ("warn", "fail"))
    return {(check["check"], check["verdict"]): f"{check['detail']} {check['advice']}" for check in checks}


def test_doctor_follows_a_request_and_notices_a_dead_entry(served, daemon):
    found = examine(served, COOP_ENDPOINT=f"unix:absent,{daemon.endpoint}")
    assert {("socket", "warn"), *((step, "ok") for step in ("socket", "toolkit", "compile", "link"))} <= set(
        found
    )
    assert ("kernel", "ok" if ("driver", "ok") in found else "skip") in found


@pytest.mark.compiler_bound
def test_doctor_notices_that_another_daemon_cannot_write_its_cache(user, start_daemon):
    broken = start_daemon(cache=user.write("a-file", "") / "cache")
    assert "failed to use" in examine(user, COOP_ENDPOINT=broken.endpoint)["cache", "warn"]


def test_doctor_says_how_to_mend(user):
    assert "COOP_ENDPOINT" in examine(user, COOP_ENDPOINT="unix:absent")["socket", "fail"]
    blocked = user.write("a-file", "") / "cache"
    found = examine(user, COOPD_TOOLKIT="none", COOPD_CACHE_DIR=blocked)
    assert "name a toolkit" in found["toolkit", "fail"] and str(blocked) in found["cache", "warn"]


IDLE_FUNCTIONS = """
int cuDeviceGetAttribute(int *value, int attribute) { *value = attribute == 75 ? 9 : 0; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDriverGetVersion(int *version) { *version = 12000; return 0; }
int cuMemAlloc_v2(void **memory) { *memory = memory; return 0; }
int cuInit(void) { return INIT; }
int cuLibraryLoadData(void) { return LOAD; }
"""
# All else that the library binds succeeds, and does nothing.
IDLE_DRIVER = IDLE_FUNCTIONS + "".join(
    f"int {name}(void) {{ return 0; }}\n"
    for name in re.findall(r'"(cu[A-Z]\w+)"', (ROOT / "proto/host/driver.c").read_text())
    if f" {name}(" not in IDLE_FUNCTIONS
)


@pytest.mark.parametrize(
    ("init", "load", "check", "words"),
    [
        (803, 0, "driver", "reboot"),
        (0, 200, "kernel", "newer than the driver"),
        (0, 0, "kernel", "thread 1 has 2, not 3"),
    ],
)
def test_doctor_notices_a_driver_that_fails_or_computes_nothing(served, init, load, check, words):
    source = served.write("driver.c", IDLE_DRIVER)
    options = ["-shared", "-fPIC", f"-DINIT={init}", f"-DLOAD={load}"]
    subprocess.run(["cc", *options, source, "-o", served.home / "libcuda.so.1"], check=True)
    assert words in examine(served, LD_LIBRARY_PATH=served.home)[check, "fail"]


def test_a_full_standard_output_is_a_failure(served):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [BUILD / "coopctl", "status"], stdout=full, stderr=subprocess.PIPE, env=served.environment
        )
    assert done.returncode == 1 and b"No space left" in done.stderr
