"""The back end for numba-cuda and numba-cuda-mlir.

Both compile the same Numba IR, so one pass serves both, before type inference:

    closures    takes over the lambdas that read a kernel's variables
    helpers     inlines the device functions that use coop, so that a kernel is one request
    sites       finds the calls, and evaluates their constant arguments (constants)
    probe       infers, on a copy of the IR, the types that reach each call, and has the core plan it
    planner     asks coopd for the bundle, and replaces each call by one that writes its step (writer, code)
    operators   compiles the user's functions, with a `choice` between records made explicit

What differs between the compilers is behind `backend.Backend`, in `llvm` and `mlir`.
`jit` launches kernels, and keeps them on disk (cache, fingerprint).
"""
