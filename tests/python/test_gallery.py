"""The gallery as far as it goes without a GPU. `make gallery` checks its results."""

import re

import pytest
from gallery.cases import CASES, FOLDER

FILES = sorted(FOLDER.glob("*.cu"))
BY_HAND = re.compile(r"__shfl|__ballot|atomic|volatile|\basm\b|__shared__|__sync|\b(float|half|u?int)[24]\b")
# Sizes that share a shape are one kernel.
KERNELS = {(c.kernel, c.threads, c.items, c.dtype, c.reverse): c for c in CASES}.values()


def test_every_file_is_run():
    assert {case.kernel for case in CASES} == {path.stem for path in FILES}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_a_kernel_leaves_cooperation_to_the_primitives_and_their_defaults(path):
    assert not BY_HAND.search(path.read_text())
    assert not re.search(r'"(algorithm|implementation|storage)"', path.read_text())


@pytest.mark.compiler_bound
@pytest.mark.parametrize("case", KERNELS, ids=str)
def test_a_kernel_links_and_keeps_its_items_in_registers(client, case):
    ptx = case.link(client, arch="sm_90", format="ptx").data.decode()
    assert f".entry {case.kernel}(" in ptx
    assert not re.search(r"\.local|\bcall\b", ptx)
    assert case.link(client, arch="sm_90").data.startswith(b"\x7fELF")
