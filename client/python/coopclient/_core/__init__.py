"""What a kernel's calls mean, for any compiler.

    catalogue    the daemon's tables, from a copy that `stubs` writes
    functions    the Python functions that follow from them, with the other names in `spellings`
    steps        one call of such a function, planned and written: an op (`primitives`, `declared`, `calls`),
                 several (`composites`), a group's method (`queries`), or an element (`thread_data`)
    launch       the shapes of blocks and clusters, and `ranks` within them
    arithmetic   NumPy's `operations` and `promotion`, and a user's function (`mapping`), on a thread's items
    rows         the same calls on a row
    program      all of a kernel's steps as one request, and their `scratch`

A back end says what a kernel's values are (`values`), and writes a few kinds of instruction (`code`).
"""
