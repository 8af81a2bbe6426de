"""The back end for CUTLASS's CuTe DSL, which traces: a kernel really calls coop's functions.

Its modules:

    tracing      finds the kernel that is being traced
    calls        what each of coop's functions does there, with `arguments` for its constants and functions
    row_calls    the same for rows and for arithmetic, with Python's `operators`
    faults       finds the user's line
    rows         a kernel's rows, which `row_launch` launches
    kernel       plans and writes each step as it comes, and asks coopd for the bundle when the trace ends
    operands     the DSL's values as the core has them, with its `numbers` and its `views` of tensors
    fragment     ThreadData, which `arrays` makes and indexes
    code         the instructions
    linking      the DSL's linker, and the pointers that linked code takes
    captures     what an operator reads of its kernel
    regions      reads the IR so far
    control      which threads reach a call together
    tracking     what each array holds, from its `history` and from what is done to `registers`
    flow         refuses a ThreadData that loops and branches would mix up
"""
