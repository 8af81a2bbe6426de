"""Kernels on rows, whose layout the daemon chooses.

A value on a row is a recipe. Only a reduction or a store makes a pass over the row's tiles, and that computes
its operands again from what was loaded.

    fits      how an array's shape goes with the rows
    kernel    all of one kernel's rows: their request, their layout, and the memory that its calls share
    recipes   the calls that give a row
    passes    the loop over tiles, in which recipes are worked out
    operators what reductions and scans share
    steps     the calls that begin a row, and those that reduce it
    stores    stores, and how a row that is read again keeps its value when it is stored over
    topk      the call that gives two rows of k
    sums      stores of a sum over all rows, and the loop over rows that they need
    plan      the step for each of coop's functions
"""
