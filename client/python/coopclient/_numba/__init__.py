"""The back end for numba-cuda and numba-cuda-mlir.

Both compile the same Numba IR, so one pass serves both, before type inference:

    closures    takes over the lambdas that read a kernel's variables
    helpers     inlines the device functions that use coop, so that a kernel is one request
    sites       finds the calls, and evaluates their constant arguments (constants)
    row_sites   the same for rows and coop's functions of numbers
    arithmetic  the same for Python's operators, and which operands are Python's numbers (numbers)
    alignment   finds the tiles that are aligned if an argument is
    dry_run     infers, on a copy of the IR, the types that reach each call, and has the core plan it
    control     finds which threads reach each call together, and which values they agree on
    tracking    follows each ThreadData's count and order (holdings, assignments), as `stale` does its place
    row_flow    finds the calls that made each row
    views       finds the indices by which a call's arrays were picked from others
    planner     asks coopd for the bundle, and replaces each call by one that writes its step (writer, code)
    operators   compiles the user's functions, with a `choice` between records made explicit

What differs between the compilers is behind `backend.Backend`, in `llvm` and `mlir`.

`jit` finds the form that a launch wants, and imports a compiler only to make one:

    wanted      what decides a form, with its arguments' `sorts` and `shapes`
    records     finds it in coopd, under a name (naming, fingerprint), or stores it there if it is `storable`
    compiling   has Numba compile it, and describes it for the launcher (parameters, effects)
"""
