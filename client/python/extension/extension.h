/* coopclient's launcher: takes Python's objects apart into CoopArguments, finds the compiled form for their
 * types, and calls coop_launch. All that happens only once for a type or a form is left to Python's hooks. */
#pragma once

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "proto/bytes.h"

#include <coopclient.h>

#define AUTO_OBJECT AUTO(release_object)

static inline void release_object(PyObject **object)
{
    Py_XDECREF(*object);
}

/* Set once, by `bind`. The functions are those of the libcoopclient that Python has loaded. */
typedef struct Bindings {
    __typeof__(coop_launch) *launch;
    __typeof__(coop_rehearse) *rehearse;
    __typeof__(coop_gpu_for) *gpu_for;
    __typeof__(coop_kernel_param) *kernel_param;
    __typeof__(coop_error_free) *error_free;
    PyObject *hooks;  /* coopclient._launch.hooks */
    PyObject *ways;   /* by type, what hooks.classify gave */
    PyObject *dtypes; /* by typestr, what hooks.describe_dtype gave */
    PyObject *is_neg, *is_conj, *cuda_interface, *host_interface;
} Bindings;

extern Bindings bindings;

/* Raises a RequestError, with PyUnicode_FromFormat's format. Returns false. */
bool refuse(const char *format, ...);

/* ---- arguments.c ---- */

/* What is known of an argument beside its CoopArgument. */
typedef struct Extra {
    Py_ssize_t position; /* of the Python argument that it is, or is a member of */
    size_t first_extent; /* an array's shape, and then its strides, in `extents` */
    PyObject *object;    /* borrowed */
    PyObject *on_write;  /* to call with the objects that a kernel has written; borrowed, or NULL */
    char layout;         /* 'C', 'F' or 'A' */
    bool is_aligned;
    bool follows_default; /* its library has no current stream */
} Extra;

/* The last one that was asked for, since most of a launch's arrays have one library and one GPU. */
typedef struct CurrentStream {
    const void *library;
    int device;
    void *stream;
} CurrentStream;

typedef struct Arguments {
    int count;
    CoopBytes all, extras; /* of CoopArgument, and of Extra */
    CoopBytes extents;
    CoopBytes key; /* all that the compiled code depends on, but for constants' values */
    CurrentStream current;
    PyObject *kept; /* a list of what must outlive the launch, or NULL */
} Arguments;

#define AUTO_ARGUMENTS AUTO(arguments_clear)

/* From a tuple. A tuple among them gives an argument for each of its members. */
bool arguments_read(Arguments *arguments, PyObject *objects);
void arguments_clear(Arguments *arguments);

/* ---- arrays.c. Each fills in `array` and `extra`, and appends to the extents. ---- */

typedef struct ArrayReading {
    Arguments *arguments;
    CoopArgument *array;
    Extra *extra;
} ArrayReading;

bool array_from_exchange(const ArrayReading *reading, PyObject *object, PyObject *capsule);
bool array_from_dlpack(const ArrayReading *reading, PyObject *object);
bool array_from_interface(const ArrayReading *reading, PyObject *object, PyObject *attribute);
/* Takes `object`, which may be NULL after a failure. Returns it, borrowed. */
PyObject *arguments_keep(Arguments *arguments, PyObject *object);

/* ---- rows.c ---- */

/* How an array's rows, which are its last axis, lie in memory. */
typedef enum RowFact { ROWS_DENSE = 1, ROWS_ALIGNED = 2, ROWS_COMMON = 4 } RowFact;

RowFact rows_facts(const CoopArgument *array);
int64_t rows_count(const CoopArgument *array);
typedef struct RowLengths {
    int64_t shortest, longest;
} RowLengths;
/* What a kernel is compiled for, in place of the length and the count. A count of 0 stands for many. */
RowLengths rows_length_class(const CoopArgument *array, RowFact facts);
int64_t rows_count_class(const CoopArgument *array);
/* Appends all that decides how an array's shape fits that of the `lead`, which this_row was given.
 * With no lead, as for a tile, only its alignment counts. */
void rows_add_to_key(CoopBytes *key, const CoopArgument *array, const CoopArgument *lead);

/* ---- launcher.c ---- */

/* Adds the type Launcher to the module. */
bool launcher_add_types(PyObject *module);
