"""numba-cuda-mlir: a whole-function planner."""

import functools
from typing import Any

from numba_cuda_mlir import caching, compiler, cuda, descriptor, extending, models, types
from numba_cuda_mlir.tools import parse_compute_capability

from .._descriptors import Shape, shape_of
from .backend import Backend, Needs
from .constants import is_named_tuple
from .helpers import mentions_coop, named_values
from .mlir_code import lower_write
from .planner import plan_function, prepare_function
from .probe_types import thread_array_class
from .writer import write, write_template, writer_type

# All that a launch reads of a compile's metadata.
_KEPT = ("cubin", "func_name", "use_cooperative", "has_runtime_sized_shared_memory", "gpu_target")


class _NumbaCudaMlir(Backend):
    distributions = ("numba_cuda_mlir",)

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
            options["launch_bounds"] = needs.threads
        options["max_registers"] = options.get("max_registers") or needs.max_registers

    def export(self, overload: Any) -> Any:
        if any(
            overload.metadata.get(name) for name in ("setup_callbacks", "teardown_callbacks", "needs_nrt")
        ):
            return None
        return overload.signature, {
            name: overload.metadata[name] for name in _KEPT if name in overload.metadata
        }

    def restore(self, dispatcher: Any, exported: Any) -> None:
        signature, metadata = exported
        dispatcher.overloads[signature.args] = compiler.CompileResult(
            caching.CachedCompileResult(signature, metadata)
        )
        dispatcher._apply_shared_memory_carveout(dispatcher.overloads[signature.args])

    def typing_context(self) -> Any:
        return descriptor.mlir_target.typing_context

    def launcher(self, dispatcher: Any, grid: Any, block: Any, stream: Any, shared: int, cluster: Any) -> Any:
        return dispatcher.configure(grid, block, stream, shared, cluster)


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
                prepare_function(BACKEND, state)
            for kind in filter(is_named_tuple, named_values(state.func_id.func)):
                _teach_named_tuple(kind)
        return False


class _PlanKernel(extending.WholeFunctionPlanner):  # type: ignore[misc]
    def run(self) -> bool:
        if not mentions_coop(self.state.func_id.func):
            return False
        plan_function(BACKEND, self.state)
        return True


BACKEND.rewrites.register_rewrite("before-inference")(_PrepareFunction)
extending.register_planner(_PlanKernel)
extending.register_model(writer_type(BACKEND))(models.OpaqueModel)
extending.register_model(thread_array_class(BACKEND))(models.ArrayModel)
extending.typing_registry.register_global(write)(write_template(BACKEND))
extending.lower_builtin(write, types.VarArg(types.Any))(lower_write)
extending.refresh_registries()
