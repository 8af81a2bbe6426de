"""All of coopclient, registered with CUTLASS's CuTe DSL: what `cuda.coop.cutlass` is to cuda.coop."""

from . import *  # noqa: F403
from . import register

register("cutlass")
