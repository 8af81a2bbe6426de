"""The back end for CUTLASS's CuTe DSL, which traces: a kernel really calls coop's functions.

Its modules:

    tracing      plans and writes each call as it comes, and asks coopd for the bundle when the trace ends
    arguments    a call's constants and functions
    operands     the DSL's values as the core has them, with its `numbers`
    fragment     ThreadData
    code         the instructions
    linking      the DSL's linker, and the pointers that linked code takes
    captures     what an operator reads of its kernel
    flow         follows each ThreadData through loops and branches
"""
