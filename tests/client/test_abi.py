"""The C library's interface only grows."""

import re
import subprocess

import pytest
from support.daemon import BUILD, ROOT

RECORD = ROOT / "tests/client/released_abi.c"
HEADER = (ROOT / "client/include/coopclient.h").read_text()
FUNCTIONS = {
    name: node for node, name in re.findall(r'^FUNCTION\("(.*?)",\s*(\w+)', RECORD.read_text(), re.M)
}


def complaints(header, directory):
    (directory / "coopclient.h").write_text(header)
    command = ["cc", "-std=c11", "-fsyntax-only", f"-I{directory}", RECORD]
    return subprocess.run(command, capture_output=True, text=True).stderr


def exported(*arguments):
    lines = subprocess.check_output(
        ["nm", "--defined-only", "--extern-only", *arguments], text=True
    ).splitlines()
    symbols = [line.split() for line in lines]
    return {symbol[2] for symbol in symbols if len(symbol) == 3 and symbol[1] != "A"}


def test_the_header_keeps_all_that_was_released(tmp_path):
    assert complaints(HEADER, tmp_path) == ""


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ("    const char *sync; ", "    int added;\n    const char *sync; ", "sync"),
        ("int64_t count; ", "uint64_t count; ", "count"),
        ("COOP_ERROR_BUSY = 11", "COOP_ERROR_BUSY = 13", "COOP_ERROR_BUSY"),
        ("const char *field, int64_t value)", "const char *field, int value)", "coop_request_set_int"),
        ("void coop_text_free(char *text);", "", "coop_text_free"),
    ],
)
def test_a_breaking_change_is_caught(tmp_path, old, new, blamed):
    assert old in HEADER
    assert blamed in complaints(HEADER.replace(old, new), tmp_path)


def test_a_member_can_be_added_at_the_end(tmp_path):
    assert complaints(HEADER.replace("} CoopParamInfo;", "int added; } CoopParamInfo;"), tmp_path) == ""


def test_all_that_the_header_declares_is_on_record():
    code = re.sub(r"/\*.*?\*/", "", HEADER, flags=re.S)
    record = RECORD.read_text()
    assert set(re.findall(r"\b(coop_\w+)\(", code)) == set(FUNCTIONS)
    assert set(re.findall(r"(COOP_\w+) =", code)) == set(re.findall(r"^CONSTANT\((\w+)", record, re.M))
    members = {
        (owner, name)
        for owner, body in re.findall(r"struct (\w+) \{(.*?)\}", code, re.S)
        for name in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body)
    }
    assert members == set(re.findall(r"^MEMBER\((\w+), (\w+)", record, re.M))


def test_the_shared_library_exports_exactly_the_versioned_functions():
    library = BUILD / "libcoopclient.so"
    assert exported("-D", library) == {f"{name}@@{node}" for name, node in FUNCTIONS.items()}
    assert "soname: [libcoopclient.so.0]" in subprocess.check_output(["readelf", "-d", library], text=True)


def test_the_static_library_exports_the_same():
    assert exported(BUILD / "libcoopclient.a") == set(FUNCTIONS)


def test_the_library_cannot_print_exit_or_handle_signals():
    needed = subprocess.check_output(["nm", "-D", "--undefined-only", BUILD / "libcoopclient.so"], text=True)
    names = set(re.findall(r"U (\w+)", needed))
    assert "malloc" in names
    assert not names & {
        "stdout",
        "stderr",
        "printf",
        "puts",
        "perror",
        "exit",
        "abort",
        "signal",
        "sigaction",
    }
