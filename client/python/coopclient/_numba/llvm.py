"""numba-cuda: a rewrite before type inference."""

import functools
import os
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from cuda.bindings import driver
from numba import cuda
from numba.cuda import config, launchconfig, types
from numba.cuda.core.rewrites import Rewrite, register_rewrite
from numba.cuda.core.untyped_passes import MakeFunctionToJitFunction
from numba.cuda.datamodel import models
from numba.cuda.descriptor import cuda_target
from numba.cuda.extending import lower_builtin, register_model
from numba.cuda.typing.templates import infer_global

from .._core.values import Misuse
from .._descriptors import Shape, shape_of
from .._errors import Error
from .._versions import blaming
from .backend import Backend, Binary, Needs
from .dry_run_types import thread_array_class
from .helpers import mentions_coop
from .llvm_code import lower_write
from .planner import plan_function, prepare_function
from .specialisation import Specialisation
from .writer import write, write_template, writer_type


class _NumbaCuda(Backend):
    compiles_extended_types = False
    spare_part = 1  # its parent object

    def compute_capability(self, state: Any) -> tuple[int, int]:
        major, minor = state.flags.compute_capability[:2]
        return major, minor

    def code_format(self, state: Any) -> str:
        # numba-cuda marks its line information in a way that nvJitLink cannot merge with NVRTC's LTO-IR.
        if state.flags.debuginfo:
            return "ptx"
        return "ltoir" if state.flags.lto or "gen-lto" in (state.flags.nvvm_options or ()) else "ptx"

    def is_kernel(self, state: Any) -> bool:
        return bool(state.flags.lto or _launch_of(state) or Specialisation.of(state.func_id.func))

    def launch_shapes(self, state: Any, stated: bool) -> tuple[Shape | None, Shape | None]:
        launch = _launch_of(state)
        if launch is None:
            return None, None
        if not stated:
            launch.dispatcher.mark_launch_config_sensitive()
        return shape_of(launch.blockdim), None

    def specialise(self, state: Any, positions: frozenset[int]) -> dict[int, Any]:
        launch = _launch_of(state)
        if launch is None or not hasattr(launch.dispatcher, "_launch_config_key"):
            names = ", ".join(state.func_ir.arg_names[index] for index in sorted(positions))
            raise Misuse(
                f"the kernel must be compiled for each value of {names}; use coop.jit, or a constant"
            )
        # numba-cuda has no literal arguments, but it can keep one compile for each key of a launch.
        dispatcher, earlier = launch.dispatcher, launch.dispatcher._launch_config_key
        fixed = vars(dispatcher).setdefault("coop_fixed", set())
        if not fixed:
            dispatcher._launch_config_key = lambda each: (
                earlier(each),
                *(each.args[index] for index in sorted(fixed)),
            )
        fixed |= positions
        dispatcher.mark_launch_config_sensitive()
        return {index: launch.args[index] for index in positions}

    def reserve_dynamic_shared(self, state: Any, size: int) -> list[Any]:
        launch = _launch_of(state)
        if launch is not None and launch.sharedmem < size:
            raise Misuse(
                f"coop.TempStorage needs {size} bytes of dynamic shared memory; use coop.jit, or launch the "
                f"kernel as kernel[grid, block, stream, {size}]"
            )
        return [cuda.CUSource("", name="coop.cu", setup_callback=_allow_all_shared_memory)]

    def bound(self, state: Any, needs: Needs) -> None:
        launch = _launch_of(state)
        has_own = state.flags.max_registers or (
            launch and launch.dispatcher.targetoptions.get("launch_bounds")
        )
        if has_own or not self.is_kernel(state):
            needs.threads = None
        state.flags.max_registers = state.flags.max_registers or needs.max_registers

    def typing_context(self) -> Any:
        cuda_target.target_context.refresh()
        return cuda_target.typing_context

    def compile(self, dispatcher: Any, types: tuple[Any, ...]) -> Any:
        overload = cuda.dispatcher._Kernel(dispatcher.py_func, types, **dispatcher.targetoptions)
        dispatcher.add_overload(overload, types)
        return overload

    def binary(self, overload: Any, options: Mapping[str, Any]) -> Binary:
        library = overload.library
        binary = Binary(bytes(library.get_cubin().code), overload.entry_name, overload.cooperative)
        binary.set_up, binary.tear_down = list(library._setup_functions), library._teardown_functions
        if overload.target_context.enable_nrt:
            binary.set_up.append(_count_allocations)
        binary.raise_fault = functools.partial(_raise_fault, overload) if overload.debug else None
        return binary

    def passing(self, kind: Any) -> dict[str, Any]:
        if isinstance(kind, types.Array):
            return {"passed_as": ["zero", "zero", "count", "item_size", "data", "shape", "strides"]}
        if isinstance(kind, types.NoneType):
            return {"dtype": "uint64"}
        return {"passed_as": ["halves"]} if isinstance(kind, types.Complex) else {}

    def options_of(self, dispatcher: Any) -> dict[str, Any]:
        return dict(dispatcher.targetoptions)

    def float8_type(self, name: str) -> Any:
        from numba.cuda._internal import cuda_fp8

        return getattr(cuda_fp8, name.replace("float8", "fp8").removesuffix("fn"))._nbtype


def _count_allocations(loaded: Any) -> None:
    if config.CUDA_NRT_STATS:
        from numba.cuda.memory_management import rtsys

        rtsys.ensure_initialized()
        rtsys.set_memsys_to_module(
            SimpleNamespace(get_function=lambda name: SimpleNamespace(kernel=loaded.get_kernel(name)))
        )
        cuda.synchronize()


def _raise_fault(overload: Any, read: Callable[[str], int]) -> None:
    """Under debug=True a kernel notes its first exception, and the thread that raised it."""
    if number := read(f"{overload.entry_name}__errcode__"):
        thread, block = (
            [read(f"{overload.entry_name}__{name}{axis}__") for axis in "zyx"] for name in ("tid", "ctaid")
        )
        kind, arguments, place = overload.call_helper.get_exception(number)
        where = (
            f"In function {place[0]!r}, file {os.path.abspath(place[1])}, line {place[2]}, " if place else ""
        )
        said = "".join(f": {each}" for each in (arguments or ())[:1])
        raise kind(f"{where}tid={thread} ctaid={block}{said}", *(arguments or ())[1:])


def _launch_of(state: Any) -> Any:
    """A device function that is compiled on its own is kept for other kernels, so it has no launch."""
    launch = launchconfig.current_launch_config()
    return launch if launch is not None and launch.dispatcher.py_func is state.func_id.func else None


def _checked(status: Any, *results: Any) -> Any:
    if status != driver.CUresult.CUDA_SUCCESS:
        raise Error(f"cannot raise the kernel's limit of shared memory: {status.name}", "driver")
    return results[0] if results else None


def _allow_all_shared_memory(module: Any) -> None:
    """numba-cuda itself never lifts a kernel's limit of 48 KiB."""
    attributes = driver.CUfunction_attribute
    device = _checked(*driver.cuCtxGetDevice())
    limit = cuda.get_current_device().MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    (kernel,) = _checked(*driver.cuLibraryEnumerateKernels(1, module.handle))
    used = _checked(
        *driver.cuKernelGetAttribute(attributes.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel, device)
    )
    dynamic = attributes.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    _checked(*driver.cuKernelSetAttribute(dynamic, limit - used, kernel, device))


BACKEND = _NumbaCuda("numba.cuda", cuda)


class _PlanKernel(Rewrite):  # type: ignore[misc]
    """Rewrites are offered one block at a time. This one does the whole function at the first offer."""

    def __init__(self, state: Any) -> None:
        super().__init__(state)
        self._state = state

    def match(self, *_: Any) -> bool:
        state, self._state = self._state, None
        if state is None or not hasattr(state, "func_id") or not mentions_coop(state.func_id.func):
            return False
        with blaming("numba-cuda"):
            prepare_function(BACKEND, state)
            # The inliners run rewrites over callees too, on makeshift states. Their callers plan them.
            if hasattr(state, "pipeline") and state.pipeline.state is state:
                MakeFunctionToJitFunction().run_pass(state)
                plan_function(BACKEND, state)
        return False


register_rewrite("before-inference")(_PlanKernel)
register_model(writer_type(BACKEND))(models.OpaqueModel)
register_model(thread_array_class(BACKEND))(models.ArrayModel)
infer_global(write)(write_template(BACKEND))
lower_builtin(write, types.VarArg(types.Any))(lower_write)
