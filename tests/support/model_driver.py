"""A model of NVIDIA's driver with two GPUs, which runs no code and notes what it is asked.

It reads the sizes of a kernel's parameters from the real cubin, so it sees a launch as a GPU would. Its
memory is the host's. A process that loads it can use no real GPU, so `isolated` runs a test in another.
"""

import ctypes
import functools
import inspect
import itertools
import struct
import threading
import traceback
from ctypes import c_int, c_uint, c_uint64
from dataclasses import dataclass, field

import numpy as np

from support import cubin
from support.daemon import BUILD

INVALID_VALUE, INVALID_CONTEXT, NOT_FOUND, LAUNCH_FAILED = 1, 201, 500, 719
DEFAULT_STREAM = 1
MOST_SHARED, USUAL_SHARED = 232448, 49152
MAX_DYNAMIC_SHARED = 8
MULTIPROCESSORS, RESIDENT_BLOCKS, RESIDENT_CLUSTERS = 5, 2, 3


def put(address, kind, value):
    kind.from_address(address).value = value


@dataclass
class Library:
    image: bytes
    variables: dict = field(default_factory=dict)  # by GPU and symbol


@dataclass
class Function:
    library: Library
    symbol: str
    gpu: int
    attributes: dict = field(default_factory=lambda: {MAX_DYNAMIC_SHARED: USUAL_SHARED})


@dataclass
class Launch:
    function: Function
    grid: tuple
    block: tuple
    shared: int
    stream: int
    attributes: dict
    params: list  # of bytes

    def unpack(self, formats):
        return [struct.unpack(f"<{each}", param)[0] for each, param in zip(formats, self.params, strict=True)]

    @property
    def integers(self):
        return [int.from_bytes(param, "little", signed=True) for param in self.params]


class Array:
    """A view of NumPy's that says it is on a GPU."""

    def __init__(self, driver, values, gpu=0, stream=None, readonly=False):
        self.values, self.dtype, self.address = values, values.dtype, values.ctypes.data
        driver.homes[self.address] = gpu
        stated = {"data": (self.address, readonly), "stream": stream}
        self.__cuda_array_interface__ = values.__array_interface__ | stated


class ModelDriver:
    def __init__(self, name="driver_shim.so", version=13000):
        self.version, self.objects, self.homes = version, {}, {}
        self._serials, self._threads = itertools.count(0x1000), threading.local()
        self.registered = set()
        self.reset()
        self._shim = ctypes.CDLL(str(BUILD / "tests" / name))
        self._hook = ctypes.CFUNCTYPE(c_int, ctypes.c_char_p, ctypes.POINTER(c_uint64))(self._call)
        put(
            ctypes.addressof(c_uint64.in_dll(self._shim, "shim_hook")),
            c_uint64,
            ctypes.cast(self._hook, ctypes.c_void_p).value,
        )

    def reset(self):
        self.log, self.launches, self.capturing, self.faults = [], [], set(), []
        self.on_launch, self.has_peers, self.failure = None, False, 0
        self.duration = lambda launch: 1.0  # in milliseconds
        self.contexts.clear()

    def array(self, values, **settings):
        return Array(self, values, **settings)

    @property
    def contexts(self):
        """This thread's stack. A context is its GPU's number, plus 1."""
        return vars(self._threads).setdefault("contexts", [])

    @property
    def gpu(self):
        return self.contexts[-1] - 1

    def _call(self, name, arguments):
        try:
            method = getattr(self, name.decode().removesuffix("_v2"))
            return method(*arguments[: method.__code__.co_argcount - 1]) or 0
        except Exception:
            self.faults.append(traceback.format_exc())
            return 999

    def _new(self, out, thing):
        self.objects[handle := next(self._serials)] = thing
        put(out, c_uint64, handle)

    def cuInit(self):
        pass

    cuCtxSynchronize = cuStreamDestroy = cuEventDestroy = cuThreadExchangeStreamCaptureMode = cuInit

    def cuDriverGetVersion(self, out):
        put(out, c_int, self.version)

    def cuGetErrorString(self, _, out):
        put(out, ctypes.c_char_p, b"the model refuses")

    def cuDeviceGetCount(self, out):
        put(out, c_int, 2)

    def cuDeviceGet(self, out, ordinal):
        put(out, c_int, c_int(ordinal).value)

    def cuDeviceGetName(self, out, _, gpu):
        ctypes.memmove(out, b"Model %d\0" % c_int(gpu).value, 8)

    def cuDeviceGetAttribute(self, out, which):
        put(out, c_int, {16: MULTIPROCESSORS, 38: 1024, 75: 9, 76: 0}[c_int(which).value])

    def cuDevicePrimaryCtxRetain(self, out, gpu):
        put(out, c_uint64, c_int(gpu).value + 1)

    def cuCtxSetCurrent(self, context):
        self.contexts[-1:] = [context]

    def cuCtxPushCurrent(self, context):
        self.contexts.append(context)

    def cuCtxPopCurrent(self):
        self.contexts.pop()

    def cuCtxGetDevice(self, out):
        return put(out, c_int, self.gpu) if self.contexts else INVALID_CONTEXT

    def cuCtxGetId(self, context, out):
        put(out, c_uint64, context or self.contexts[-1])

    def cuLibraryLoadData(self, out, image):
        self._new(
            out, Library(ctypes.string_at(image, cubin.size(lambda size: ctypes.string_at(image, size))))
        )

    def cuLibraryUnload(self, library):
        self.log.append(("unload", self.objects.pop(library)))

    def cuLibraryGetKernel(self, out, library, symbol):
        library, symbol = self.objects[library], ctypes.string_at(symbol).decode()
        return self._new(out, (library, symbol)) if symbol in cubin.symbols(library.image) else NOT_FOUND

    def cuLibraryGetGlobal(self, out, size, library, symbol):
        library, symbol = self.objects[library], ctypes.string_at(symbol).decode()
        if symbol not in cubin.symbols(library.image):
            return NOT_FOUND
        put(out, c_uint64, ctypes.addressof(library.variables.setdefault((self.gpu, symbol), c_uint64())))
        return put(size, c_uint64, 8)

    def cuKernelGetParamInfo(self, kernel, index, _, size):
        library, symbol = self.objects[kernel]
        sizes = cubin.param_sizes(library.image, symbol)
        return put(size, c_uint64, sizes[index]) if index < len(sizes) else INVALID_VALUE

    def cuKernelGetFunction(self, out, kernel):
        self._new(out, Function(*self.objects[kernel], self.gpu))

    def cuFuncGetAttribute(self, out, which, function):
        put(out, c_int, self.objects[function].attributes.get(c_int(which).value, 0))

    def cuFuncSetAttribute(self, function, which, value):
        which, value = c_int(which).value, c_int(value).value
        if value > MOST_SHARED:
            return INVALID_VALUE
        return self.objects[function].attributes.update({which: value})

    def cuLaunchKernelEx(self, config, function, params):
        *sizes, shared, stream, listed, count = struct.unpack("7I2PI", ctypes.string_at(config, 52))
        function = self.objects[function]
        assert function.gpu == self.gpu
        if self.failure or shared > function.attributes[MAX_DYNAMIC_SHARED]:
            return self.failure or INVALID_VALUE
        attributes = [struct.unpack("I4x3I", ctypes.string_at(listed + 72 * i, 20)) for i in range(count)]
        values = [
            ctypes.string_at(c_uint64.from_address(params + 8 * place).value, size)
            for place, size in enumerate(cubin.param_sizes(function.library.image, function.symbol))
        ]
        attributes = {each[0]: each[1:] for each in attributes}
        launch = Launch(
            function, tuple(sizes[:3]), tuple(sizes[3:]), shared, stream or DEFAULT_STREAM, attributes, values
        )
        self.launches.append(launch)
        self.log.append(("launch", launch.stream))
        return self.on_launch and self.on_launch(launch)

    def cuMemAlloc(self, out, size):
        memory = np.full(size, 0xEE, np.uint8)
        self.objects[memory.ctypes.data] = memory
        put(out, c_uint64, memory.ctypes.data)

    def cuMemFree(self, address):
        self.log.append(("free", self.objects.pop(address).size))

    def cuMemPoolCreate(self, out):
        self._new(out, "a pool")

    cuMemPoolSetAttribute = cuInit

    def cuMemAllocFromPoolAsync(self, out, size, _, stream):
        self.cuMemAlloc(out, size)
        self.log.append(("allocate", size, stream or DEFAULT_STREAM))

    def cuMemFreeAsync(self, address, stream):
        self.log.append(("free", self.objects.pop(address).size, stream or DEFAULT_STREAM))

    def cuOccupancyMaxActiveBlocksPerMultiprocessor(self, out):
        put(out, c_int, RESIDENT_BLOCKS)

    def cuOccupancyMaxActiveClusters(self, out):
        put(out, c_int, RESIDENT_CLUSTERS)

    def cuEventElapsedTime(self, out):
        put(out, ctypes.c_float, self.duration(self.launches[-1]))

    def cuMemcpyHtoD(self, to, source, size):
        ctypes.memmove(to, source, size)

    cuMemcpyDtoH = cuMemcpyAsync = cuMemcpyHtoDAsync = cuMemcpyDtoHAsync = cuMemcpyHtoD

    def cuMemsetD8Async(self, address, byte, size, stream):
        ctypes.memset(address, byte & 0xFF, size)
        self.log.append(("fill", stream or DEFAULT_STREAM))

    def cuMemHostRegister(self, address):
        self.registered.add(address)

    def cuMemHostGetDevicePointer(self, out, address):
        return put(out, c_uint64, address) if address in self.registered else INVALID_VALUE

    def cuPointerGetAttribute(self, _, __, address):
        return 0 if self.has_peers or self.homes[address] == self.gpu else INVALID_VALUE

    def cuPointerGetAttributes(self, _, __, values, address):
        for place, value in enumerate((2, 0, self.homes.get(address, 0))):
            put(c_uint64.from_address(values + 8 * place).value, c_uint, value)

    def cuStreamCreate(self, out):
        self._new(out, "a stream")

    def cuStreamSynchronize(self, stream):
        if stream not in self.objects:
            self.log.append(("synchronize", stream or DEFAULT_STREAM))

    def cuStreamIsCapturing(self, stream, out):
        put(out, c_int, stream in self.capturing)

    def cuEventCreate(self, out):
        self._new(out, None)

    def cuEventRecord(self, event, stream):
        self.objects[event] = stream

    def cuStreamWaitEvent(self, stream, event):
        self.log.append(("wait", stream, self.objects[event]))


def isolated(test):
    """Runs the test in the `model` fixture's process. It gets the driver in place of that fixture."""

    @functools.wraps(test)
    def run(model, **parameters):
        model(inspect.getfile(test), test.__name__, parameters)

    signature = inspect.signature(test)
    _, *others = signature.parameters.values()
    run.__signature__ = signature.replace(
        parameters=[inspect.Parameter("model", inspect.Parameter.POSITIONAL_OR_KEYWORD), *others]
    )
    return run
