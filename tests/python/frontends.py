"""Drives the three compilers alike, with a GPU or without.

Without one, only the device is stood in for: a launch goes through the real compiler and linker to a cubin,
and ends there. The last one is left in `cubin`.
"""

import ctypes
import functools
import importlib
import os
import re
import tempfile
from types import SimpleNamespace

import coopclient as coop
import numpy as np
import pytest


def _has_gpu():
    if os.environ.get("COOP_TEST_MODEL"):
        return False
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


HAS_GPU = _has_gpu()
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")

STAND_IN = SimpleNamespace(device=SimpleNamespace(compute_capability=(9, 0), id=0))


def ran():
    if not HAS_GPU:
        pytest.skip("compiled and linked; checking the results needs a GPU")


def integers(count, low=-1000, high=1000, dtype=np.int32):
    return np.random.default_rng(count + high).integers(low, high, count).astype(dtype)


class Guarded:
    """An array in the middle of a buffer, whose other bytes a kernel must leave alone."""

    MARGIN, FILL = 4096, 0xA5

    def __init__(self, values, step=1):
        self._buffer = np.full((2 * self.MARGIN + values.size * step) * values.itemsize, self.FILL, np.uint8)
        self._cut = lambda buffer: buffer.view(values.dtype)[self.MARGIN + 1 :: step][: values.size]
        self.values = self._cut(self._buffer)
        self.values[:], self.is_dense = values, step == 1

    def upload(self):
        import cupy

        self._uploaded = cupy.asarray(self._buffer)
        return self._cut(self._uploaded)

    def download(self):
        self._buffer[:] = self._uploaded.get()
        outside = self._buffer.copy()
        self._cut(outside)[:] = np.full(8, self.FILL, np.uint8).view(self.values.dtype)[0]
        assert not np.count_nonzero(outside != self.FILL), "bytes outside an array have changed"


def _download(arguments):
    for each in arguments:
        if isinstance(each, Guarded):
            each.download()


class _Frontend:
    def refuses(self, message, kernel, block, *arguments):
        with pytest.raises(Exception) as caught:
            self.build(kernel, block, *arguments)
        refusal = caught.value if isinstance(caught.value, self.Refusal) else caught.value.__cause__
        assert isinstance(refusal, self.Refusal) and re.search(message, str(refusal)), caught.value


class Numba(_Frontend):
    def __init__(self, name, module, package):
        coop.register(name)
        self.name = name
        self.cuda = cuda = importlib.import_module(module)
        self.types = importlib.import_module(f"{package}.types")
        self.TypingError = self.Refusal = importlib.import_module(f"{package}.core.errors").TypingError
        self.devices = importlib.import_module(f"{package}.cudadrv.devices")
        self.extending = importlib.import_module(
            f"{module.removesuffix('.cuda') if 'mlir' in name else module}.extending"
        )
        # What kernels for all three compilers use.
        self.kernel = functools.partial(coop.jit, compiler=name)
        self.jit = cuda.jit(device=True)
        # It names coop, so that both Numbas inline it before coop looks at what it gives.
        self.row = cuda.jit(lambda array, row, _=coop.ThreadData: array[row], device=True)
        self.column = cuda.jit(lambda array, column: array[:, column], device=True, inline="always")
        self.int32, self.float32 = np.int32, np.float32

    def launch(self, kernel, block, *arguments, grid=1, shared=0, cluster=None):
        """Runs the kernel if there is a GPU, copying arrays both ways. Without one, compiles and links it."""
        configuration = (grid, block, 0, shared, *([cluster] if cluster else []))
        if not HAS_GPU:
            return self.build(kernel, block, *arguments, configuration=configuration)
        moved = [self.cuda.to_device(item) if isinstance(item, np.ndarray) else item for item in arguments]
        kernel[configuration](*moved)
        self.cuda.synchronize()
        for host, device in zip(arguments, moved, strict=True):
            if host is not device:
                device.copy_to_host(host)

    def launch_guarded(self, kernel, block, *arguments):
        """Takes `Guarded` arrays of any lengths, and compiles once for all."""
        if not HAS_GPU:
            return self.build(kernel, block, *(getattr(each, "values", each) for each in arguments))
        moved = [
            self.cuda.as_cuda_array(each.upload()) if isinstance(each, Guarded) else each
            for each in arguments
        ]
        kernel[1, block](*moved)
        self.cuda.synchronize()
        _download(arguments)

    def build(self, kernel, block, *arguments, grid=1, shared=0, configuration=None):
        """Compiles and links as for this launch, and returns a function that gives the PTX after LTO."""
        configuration = configuration or (grid, block, 0, shared)
        if isinstance(kernel, coop.Kernel):
            self.artifact = kernel[configuration].prepare(*arguments)
            self.cubin = self.artifact.data
            self.shared = max(shared, self.artifact.manifest["kernels"][0]["dynamic_shared_bytes"])
            return lambda: self.lto_ptx(next(iter(kernel.overloads.values())))
        with pytest.MonkeyPatch.context() as patch:
            self.stop_at_launch(patch.setattr)
            kernel[configuration](*arguments)
        assert self.cubin
        return self.ptx


class NumbaCuda(Numba):
    def lto_ptx(self, overload):
        return overload.library.get_lto_ptx()

    def stop_at_launch(self, set_attribute):
        def launch(kernel, _arguments, _grid, _block, _stream, shared):
            self.cubin, self.ptx = bytes(kernel.library.get_cubin().code), kernel.library.get_lto_ptx
            self.shared = shared

        set_attribute(self.cuda.dispatcher._Kernel, "launch", launch)


class NumbaCudaMlir(Numba):
    def lto_ptx(self, overload):
        from numba_cuda_mlir.mlir_optimization import get_lto_ptx

        return get_lto_ptx(overload.cres)

    def stop_at_launch(self, set_attribute):
        from numba_cuda_mlir import descriptor

        def configuration(*settings):
            """The compiler keeps it for later launches, which may be real."""
            is_stopped = lambda: descriptor.LaunchConfiguration is not real_configuration  # noqa: E731
            self.shared = settings[4]
            return lambda *given, **named: is_stopped() or real_configuration(*settings)(*given, **named)

        def launch(marshaller, types, flat, values):
            real_launch(marshaller, types, flat, values)
            dispatcher = marshaller._dispatcher
            built = dispatcher._compile_result_for(
                dispatcher._literalize_argtypes(types, values), marshaller._launch_config
            )
            self.cubin, self.ptx = bytes(built.metadata["cubin"]), lambda: self.lto_ptx(built)

        real_configuration, real_launch = descriptor.LaunchConfiguration, descriptor._ArgMarshaller._launch
        set_attribute(
            descriptor._ArgMarshaller,
            "_launch",
            lambda marshaller, types, flat, values=None: launch(marshaller, types, flat, values or flat),
        )
        set_attribute(descriptor, "LaunchConfiguration", configuration)
        set_attribute(descriptor._ArgMarshaller, "_maybe_copy_to_device_item", lambda _, item: item)


class Cute(_Frontend):
    name = "cutlass"
    Refusal = coop.RequestError

    def __init__(self):
        import cutlass
        from cutlass import cute

        coop.register("cutlass")
        self.cutlass, self.cute, self.kernel, self.jit = cutlass, cute, cute.kernel, cute.jit
        self.row = lambda array, row: array[row, None]
        self.column = lambda array, column: array[None, column]
        self.int32, self.float32 = cutlass.Int32, cutlass.Float32
        self._compiled = {}

    def launch(self, kernel, block, *arguments, grid=1, cluster=None):
        compiled = self.build(kernel, block, *arguments, grid=grid, cluster=cluster)
        if HAS_GPU:
            import cupy

            moved = [cupy.asarray(item) if isinstance(item, np.ndarray) else item for item in arguments]
            compiled(
                tuple(
                    self.cute.runtime.from_dlpack(item)
                    if isinstance(item, cupy.ndarray)
                    else self.argument(item)
                    for item in moved
                )
            )
            cupy.cuda.Device().synchronize()
            for host, device in zip(arguments, moved, strict=True):
                if host is not device:
                    host[...] = device.get()

    def launch_guarded(self, kernel, block, *arguments):
        if kernel not in self._compiled:
            self._compiled[kernel] = self.build(kernel, block, *arguments)
        if HAS_GPU:
            convert = self.cute.runtime.from_dlpack
            self._compiled[kernel](
                tuple(
                    convert(each.upload()).mark_layout_dynamic(0 if each.is_dense else None)
                    if isinstance(each, Guarded)
                    else self.argument(each)
                    for each in arguments
                )
            )
            _download(arguments)

    def build(self, kernel, block, *arguments, grid=1, cluster=None):
        cute = self.cute
        shapes = {
            name: [*np.atleast_1d(sizes).tolist(), 1, 1][:3]
            for name, sizes in {"grid": grid, "block": block, "cluster": cluster}.items()
            if sizes
        }

        @cute.jit
        def launch(given):
            kernel(*given).launch(**shapes)

        with tempfile.TemporaryDirectory() as folder:
            options = f"--keep-cubin --dump-dir {folder}" + ("" if HAS_GPU else " --gpu-arch sm_90")
            compiled = cute.compile(launch, tuple(map(self.argument, arguments)), options=options)
            self.cubin = compiled.__cubin__
        return compiled

    def argument(self, given):
        cute, array = self.cute, getattr(given, "values", given)
        if not isinstance(array, np.ndarray):
            return self.cutlass.Int32(given) if isinstance(given, int) else self.cutlass.Float32(given)
        kind = getattr(self.cutlass, array.dtype.name.capitalize().replace("Bool", "Boolean"))
        if isinstance(given, Guarded):
            return cute.runtime.make_fake_tensor(
                kind, (cute.sym_int(),), (1 if given.is_dense else cute.sym_int64(),)
            )
        return cute.runtime.make_fake_tensor(
            kind, array.shape, tuple(step // array.itemsize for step in array.strides)
        )


def open_numba(name, set_attribute):
    if name == "numba-cuda":
        numba = NumbaCuda(name, "numba.cuda", "numba.cuda")
    else:
        numba = NumbaCudaMlir(name, "numba_cuda_mlir.cuda", "numba_cuda_mlir.numba_cuda")
    if not HAS_GPU:
        set_attribute(numba.devices._runtime, "get_or_create_context", lambda _: STAND_IN)
        set_attribute(importlib.import_module("coopclient._numba.jit"), "current_arch", lambda: "sm_90")
    if not HAS_GPU and name == "numba-cuda":
        set_attribute(numba.cuda.dispatcher._Kernel, "bind", lambda self: self.library.get_cubin())
        set_attribute(numba.cuda.cudadrv.driver, "_to_core_stream", lambda stream: stream)
    return numba
