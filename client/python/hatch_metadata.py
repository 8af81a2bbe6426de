"""Makes the extras: NVIDIA's compiler as `cu13`, and with a tested frontend as `numba-cuda-cu13`."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

# Through cuda-toolkit, so that NVRTC is never newer than the linker.
TOOLKITS = {
    12: "cuda-toolkit[cccl,cudart,nvjitlink,nvrtc]==12.*",
    13: "cuda-toolkit[cccl,crt,cudart,nvjitlink,nvrtc]==13.*",
}


class Extras(MetadataHookInterface):  # type: ignore[misc]
    def update(self, metadata: dict[str, Any]) -> None:
        table = runpy.run_path(str(Path(self.root, "client/python/coopclient/_tested.py")))
        extras = metadata["optional-dependencies"] = {}
        for cuda, toolkit in TOOLKITS.items():
            extras[f"cu{cuda}"] = [toolkit]
            for frontend, packages in table["TESTED"].items():
                pins = [f"{each.requirement}>={each.oldest},<{each.below}" for each in packages]
                extras[f"{frontend}-cu{cuda}"] = [toolkit, *(pin.format(cuda=cuda) for pin in pins)]
        # The DSL has CUDA 12 without an extra.
        extras["cutlass-cu12"] = [each.replace("[cu12]", "") for each in extras["cutlass-cu12"]]
        # PyPI's PyTorch is built for one exact toolkit, which pip 23 does not find by backtracking.
        del extras["torch-cu12"]
        extras["torch-cu13"][0] = TOOLKITS[13].replace("13.*", table["TORCH_TOOLKIT"])
