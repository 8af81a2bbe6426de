"""The README's C and shell, run as they stand. tests/python runs its Python."""

import json
import subprocess

from support.daemon import BUILD, ROOT, SANITIZED, clean_environment, free_port
from support.manual import blocks


def test_the_request_from_c(daemon, tmp_path):
    (block,) = blocks("README.md", "c")
    (tmp_path / "main.c").write_text(
        f"#include <coopclient.h>\n#include <stdio.h>\nint main(void) {{ {block} }}"
    )
    flags = ["-Wall", "-Werror", f"-I{ROOT}/client/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}"]
    flags += ["-fsanitize=address,undefined"] * SANITIZED
    subprocess.run(["cc", *flags, "main.c", "-lcoopclient"], cwd=tmp_path, check=True)
    environment = clean_environment(COOP_ENDPOINT=daemon.endpoint, ASAN_OPTIONS="detect_leaks=0")
    assert "void coop_block_reduce_float32_128x1_" in subprocess.check_output(
        tmp_path / "a.out", env=environment, text=True
    )


def test_the_shell_and_http(daemon, tmp_path):
    (tmp_path / "build").symlink_to(BUILD)
    script = blocks("README.md", "sh")[-1].replace("8470", str(free_port()))
    environment = clean_environment(COOP_ENDPOINT=daemon.endpoint, XDG_CACHE_HOME=tmp_path)
    command = ["sh", "-ec", f"trap 'kill $!; wait' EXIT\n{script}"]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert json.loads(output[output.index('{"') :])["size"] == (tmp_path / "sum.ltoir").stat().st_size
