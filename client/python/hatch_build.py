"""Builds the daemon and the library, and puts them in the wheel with the libraries that they need."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeParts(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        build = os.environ.get("COOP_WHEEL_BUILD", "build")
        # An editable install finds the parts beside the package's source.
        dist = root / (
            "client/python/coopclient/_native" if version == "editable" else f"{build}/wheel-parts"
        )
        command = ["make", "-s", f"-j{os.cpu_count()}", f"BUILD={build}", f"DIST={dist}", "dist"]
        command.append(f"PYTHON_INCLUDE={sysconfig.get_path('include')}")
        if subprocess.run(command, cwd=root, check=False).returncode != 0 or not any(
            dist.glob("lib/*.abi3.so")
        ):
            raise SystemExit(
                "coopclient: a build from source needs a C compiler, Python's headers and coopd's libraries. "
                "On Debian or Ubuntu, `deploy/setup.sh build` in a checkout installs them."
            )
        subprocess.run([sys.executable, root / "client/python/private_names.py", dist], check=True)
        if version == "editable":
            return
        for pattern in ("bin/*", "lib/*", "include", "licenses"):
            for path in dist.glob(pattern):
                build_data["force_include"][str(path)] = f"coopclient/_native/{path.relative_to(dist)}"
        platform = os.environ.get("COOP_WHEEL_PLATFORM") or sysconfig.get_platform().replace("-", "_")
        # The extension keeps to the stable ABI.
        build_data["tag"] = f"cp310-abi3-{platform}"
        build_data["pure_python"] = False
