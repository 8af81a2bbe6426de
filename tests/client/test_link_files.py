"""`coopctl link` finds headers as a compiler that reads the files would."""

import json

import pytest

KERNEL = '\nextern "C" __global__ void k(int *x) { *x = VALUE; }\n'
NEAR, FAR = "#define VALUE 7001", "#define VALUE 7002"


def link(user, files, **variables):
    for name, text in files.items():
        user.write(name, text + KERNEL * name.endswith("k.cu"))
    return user.text("link", "--arch", "sm_90", "--format", "ptx", "-o", "-", *files, **variables)


@pytest.mark.parametrize(
    "files",
    [
        {
            "src/k.cu": '#include "sub/a.h"',
            "src/sub/a.h": '#include "cfg.h"',
            "src/sub/cfg.h": NEAR,
            "src/cfg.h": FAR,
        },
        {"src/k.cu": '#include "sub/a.h"', "src/sub/a.h": '#include "cfg.h"', "src/sub/cfg.h": NEAR},
        {"src/k.cu": '#include "../inc/a.h"', "inc/a.h": NEAR},
        {"src/k.cu": '#include "a.h"', "inc/a.h": '#include "cfg.h"', "inc/cfg.h": NEAR, "src/cfg.h": FAR},
        {
            "src/k.cu": '#include "a.h"',
            "inc/a.h": '#include "sub/x.inl"',
            "inc/sub/x.inl": NEAR,
            "src/sub/x.inl": FAR,
        },
        {"src/k.cu": '#include "a.h"', "inc/a.h": '#include "../src/cfg.h"', "src/cfg.h": NEAR},
        {"./src/k.cu": '#include "sub/a.h"', "src/sub/a.h": NEAR},
        {"src/k.cu": '#include "a.h"', "one/a.h": NEAR, "two/a.h": FAR},
    ],
)
def test_the_header_is_the_one_that_nvcc_would_take(served, files):
    assert "7001" in link(served, files)


def test_a_request_that_needs_no_paths_stays_as_packs_know_it(served):
    link(served, {"src/k.cu": '#include "a.h"', "inc/a.h": NEAR}, COOP_TRACE="trace")
    inputs = json.loads((served.home / "trace").read_text())["inputs"]
    assert [(each["name"], each.get("path")) for each in inputs] == [("k.cu", None), ("a.h", None)]
