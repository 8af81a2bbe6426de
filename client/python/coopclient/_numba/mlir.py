"""numba-cuda-mlir: a whole-function planner."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from numba_cuda_mlir import cuda, descriptor, extending, models, types
from numba_cuda_mlir.array_storage import ArrayStorageLayout
from numba_cuda_mlir.mlir_lowering import ERROR_CODE_GLOBAL_NAME, KERNEL_ERROR_CODES
from numba_cuda_mlir.tools import parse_compute_capability

from .._descriptors import Shape, shape_of
from .._launch.kernel import Described
from .._versions import blaming
from .backend import Backend, Binary, Needs
from .dry_run_types import thread_array_class
from .helpers import mentions_coop
from .mlir_code import lower_write
from .planner import plan_function, prepare_function
from .reflection import is_named_tuple, named_values
from .writer import write, write_template, writer_type


class _NumbaCudaMlir(Backend):
    compiles_extended_types = True
    spare_part = 0  # its allocation, for freeing it

    def compute_capability(self, state: Any) -> tuple[int, int]:
        major, minor = parse_compute_capability(state.metadata["targetoptions"]["chip"])
        return major, minor

    def code_format(self, state: Any) -> str:
        options = state.metadata["targetoptions"]
        refuses_lto = options.get("_lto_explicit") or options.get("debug")
        return "ptx" if refuses_lto and not options.get("lto") else "ltoir"

    def is_kernel(self, state: Any) -> bool:
        return not state.metadata["targetoptions"].get("device")

    def launch_shapes(self, state: Any, stated: bool) -> tuple[Shape | None, Shape | None]:
        # There is no way to look at a launch without being compiled again for each grid.
        if stated:
            return None, None
        try:
            launch = extending.require_launch_config(state)
        except RuntimeError:
            return None, None
        return shape_of(launch["block"]), shape_of(launch["cluster"]) if launch.get("cluster") else None

    def specialise(self, state: Any, positions: frozenset[int]) -> dict[int, Any]:
        raise self.errors.ForceLiteralArg(positions)

    def reserve_dynamic_shared(self, state: Any, size: int) -> list[Any]:
        extending.set_required_dynamic_shared_memory(state, size)
        return []

    def bound(self, state: Any, needs: Needs) -> None:
        options = state.metadata["targetoptions"]
        if (
            needs.threads
            and self.is_kernel(state)
            and not options.get("max_registers")
            and not options.get("launch_bounds")
        ):
            options["launch_bounds"] = (needs.threads, needs.resident) if needs.resident else needs.threads
        options["max_registers"] = options.get("max_registers") or needs.max_registers

    def typing_context(self) -> Any:
        descriptor.mlir_target.ensure_initialized()
        return descriptor.mlir_target.typing_context

    def compile(self, dispatcher: Any, types: tuple[Any, ...]) -> Any:
        dispatcher.targetoptions["shared_memory_carveout"] = None  # it would load the code to set that
        return dispatcher.compile(types)

    def binary(self, overload: Any, options: Mapping[str, Any]) -> Binary:
        found = overload.metadata
        return Binary(
            bytes(found["cubin"]),
            found["func_name"],
            found.get("use_cooperative", False),
            found.get("has_runtime_sized_shared_memory", False),
            found.get("setup_callbacks", ()),
            found.get("teardown_callbacks", ()),
            _raise_fault if options.get("debug") else None,
        )

    def passing(self, kind: Any) -> dict[str, Any]:
        if isinstance(kind, types.Array):
            unit = ArrayStorageLayout(kind).unit_bytes
            return {"passed_as": ["data", "data", "zero", "shape", "strides"], "stride_unit": unit}
        if isinstance(kind, types.NoneType):
            return {"passed_as": []}
        return {"size": 128} if "tensormap" in str(kind).lower() else {}

    def options_of(self, dispatcher: Any) -> dict[str, Any]:
        """It holds the defaults too, and some that no caller may give."""
        defaults = cuda.jit(lambda: None).targetoptions
        given = {
            name: value for name, value in dispatcher.targetoptions.items() if value != defaults.get(name)
        }
        given |= {"lto": dispatcher.targetoptions["lto"]} if given.get("_lto_explicit") else {}
        left_out = ("cache", "cc", "chip", "signature")
        return {name: value for name, value in given.items() if name[0] != "_" and name not in left_out} | {
            "annotations_as_signatures": False
        }

    def float8_type(self, name: str) -> Any:
        return getattr(types, f"f8{name.removeprefix('float8_').upper()}")

    def array_type(self, element: Any, described: Described) -> Any:
        """It addresses an array that is not aligned by the byte."""
        kind = super().array_type(element, described)
        is_aligned = kind.aligned and bool(described.is_aligned)
        return types.Array(element, kind.ndim, kind.layout, readonly=not kind.mutable, aligned=is_aligned)


def _raise_fault(read: Callable[[str], int]) -> None:
    if number := read(ERROR_CODE_GLOBAL_NAME):
        kinds = {code: kind for kind, code in KERNEL_ERROR_CODES.items()}
        kind = kinds.get(number, RuntimeError)
        raise kind(f"the kernel raised {kind.__name__} (code {number})")


BACKEND = _NumbaCudaMlir("numba_cuda_mlir.numba_cuda", cuda)


@functools.cache
def _teach_named_tuple(kind: Any) -> None:
    """The compiler has types for named tuples, but no code to make one."""

    def make(lower: Any, target: Any, positional: Any, named: Any) -> None:
        given = dict(zip(kind._fields, positional, strict=False)) | dict(named)
        lower.store_var(target, tuple(lower.load_var(given[name]) for name in kind._fields))

    extending.lower_builtin(kind, types.VarArg(types.Any))(make)
    extending.refresh_registries()


class _PrepareFunction(BACKEND.rewrites.Rewrite):  # type: ignore[misc,name-defined]
    """Rewrites come before the inliner, and planners after it."""

    def __init__(self, state: Any) -> None:
        super().__init__(state)
        self._state = state

    def match(self, *_: Any) -> bool:
        state, self._state = self._state, None
        if hasattr(state, "func_id"):
            if mentions_coop(state.func_id.func):
                with blaming("numba-cuda-mlir"):
                    prepare_function(BACKEND, state)
            for kind in filter(is_named_tuple, named_values(state.func_id.func)):
                _teach_named_tuple(kind)
        return False


class _PlanKernel(extending.WholeFunctionPlanner):  # type: ignore[misc]
    def run(self) -> bool:
        if not mentions_coop(self.state.func_id.func):
            return False
        with blaming("numba-cuda-mlir"):
            plan_function(BACKEND, self.state)
        return True


BACKEND.rewrites.register_rewrite("before-inference")(_PrepareFunction)
extending.register_planner(_PlanKernel)
extending.register_model(writer_type(BACKEND))(models.OpaqueModel)
extending.register_model(thread_array_class(BACKEND))(models.ArrayModel)
extending.typing_registry.register_global(write)(write_template(BACKEND))
extending.lower_builtin(write, types.VarArg(types.Any))(lower_write)
extending.refresh_registries()
