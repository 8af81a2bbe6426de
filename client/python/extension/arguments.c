#include "client/python/extension/extension.h"

/* As hooks.Way. A type's entry in bindings.ways is a way, what that needs, and Extra's `on_write` or None. */
typedef enum Way {
    WAY_INTEGER, /* with a dtype, or None; and so the next three */
    WAY_BOOL,
    WAY_REAL,
    WAY_COMPLEX,
    WAY_TUPLE,
    WAY_CONVERTED, /* with a function that gives what to pass in its place */
    WAY_EXCHANGE,  /* with DLPack's capsule, as is the next */
    WAY_TENSOR,    /* PyTorch's */
    WAY_DLPACK,
    WAY_INTERFACE,
    WAY_NUMBA,
    WAY_HOST,
} Way;

enum { DEEPEST = 32, USUAL_COUNT = 8 };

PyObject *arguments_keep(Arguments *arguments, PyObject *object)
{
    AUTO_OBJECT PyObject *owned = object;
    if (!object || (!arguments->kept && !(arguments->kept = PyList_New(0))))
        return NULL;
    return PyList_Append(arguments->kept, object) == 0 ? object : NULL;
}

/* Borrowed. The dictionary also keeps the type alive, whose address is in keys. */
static PyObject *way_of(PyObject *object, Py_ssize_t position)
{
    PyObject *way = PyDict_GetItem(bindings.ways, (PyObject *)Py_TYPE(object));
    if (way)
        return way;
    AUTO_OBJECT PyObject *found = PyObject_CallMethod(bindings.hooks, "classify", "On", object, position);
    return found ? way_of(object, position) : NULL; /* NOLINT(misc-no-recursion): the hook has stored it */
}

static bool read_integer(PyObject *object, CoopArgument *number, Py_ssize_t position)
{
    int overflow = 0;
    number->kind = COOP_ARGUMENT_INTEGER;
    number->integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow)
        return number->integer != -1 || !PyErr_Occurred();
    AUTO_OBJECT PyObject *exact = PyNumber_Index(object);
    number->kind = COOP_ARGUMENT_UNSIGNED;
    number->integer = exact ? (int64_t)PyLong_AsUnsignedLongLong(exact) : 0;
    if (!PyErr_Occurred())
        return true;
    PyErr_Clear();
    return refuse("argument %zd is an integer of more than 64 bits", position);
}

static bool read_number(Way way, PyObject *object, PyObject *dtype, CoopArgument *number, Py_ssize_t position)
{
    number->dtype = dtype == Py_None ? NULL : PyBytes_AsString(dtype);
    if (way == WAY_INTEGER)
        return read_integer(object, number, position);
    number->kind = way == WAY_BOOL ? COOP_ARGUMENT_INTEGER : COOP_ARGUMENT_REAL;
    if (way == WAY_BOOL) {
        number->integer = PyObject_IsTrue(object);
    } else if (way == WAY_REAL) {
        number->real = PyFloat_AsDouble(object);
    } else {
        AUTO_OBJECT PyObject *exact = PyObject_CallFunctionObjArgs((PyObject *)&PyComplex_Type, object, NULL);
        number->real = exact ? PyComplex_RealAsDouble(exact) : 0;
        number->imaginary = exact ? PyComplex_ImagAsDouble(exact) : 0;
    }
    return !PyErr_Occurred();
}

/* Such a view has its parent's memory, and only notes what is still to be done to it. */
static bool check_not_lazy(PyObject *tensor, PyObject *test, const char *what, Py_ssize_t position)
{
    AUTO_OBJECT PyObject *is_lazy = PyObject_CallMethodObjArgs(tensor, test, NULL);
    if (is_lazy != Py_True)
        return is_lazy != NULL;
    return refuse("argument %zd is a lazy view, whose memory does not hold its values; pass it .resolve_%s()",
                  position, what);
}

static bool read_array(Way way, PyObject *object, PyObject *with, const ArrayReading *reading)
{
    if (way == WAY_DLPACK)
        return array_from_dlpack(reading, object);
    reading->extra->follows_default = way == WAY_NUMBA;
    if (way >= WAY_INTERFACE)
        return array_from_interface(reading, object,
                                    way == WAY_HOST ? bindings.host_interface : bindings.cuda_interface);
    if (!array_from_exchange(reading, object, with))
        return false;
    Py_ssize_t position = reading->extra->position;
    if (way != WAY_TENSOR)
        return true;
    return check_not_lazy(object, bindings.is_neg, "neg", position) &&
           (!coop_starts_with(reading->array->dtype, "complex") ||
            check_not_lazy(object, bindings.is_conj, "conj", position));
}

/* A type's address comes first and says what follows, so no two lists of arguments have one key. */
static void add_to_key(Arguments *arguments, const void *first, uint64_t second)
{
    coop_bytes_append(&arguments->key, (uint64_t[]){(uintptr_t)first, second}, 2 * sizeof second);
}

static bool read_leaf(Arguments *arguments, Way way, PyObject *object, PyObject *with, Extra extra)
{
    CoopArgument argument = {0};
    if (way <= WAY_COMPLEX ? !read_number(way, object, with, &argument, extra.position)
                           : !read_array(way, object, with, &(ArrayReading){arguments, &argument, &extra}))
        return false;
    add_to_key(arguments, Py_TYPE(object), argument.kind);
    if (way > WAY_COMPLEX)
        add_to_key(arguments, argument.dtype,
                   (uint64_t)argument.rank << 16 | (uint64_t)extra.layout << 8 | argument.is_read_only << 1 |
                       extra.is_aligned);
    coop_bytes_append(&arguments->all, &argument, sizeof argument);
    coop_bytes_append(&arguments->extras, &extra, sizeof extra);
    arguments->count++;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEEPEST */
static bool read_object(Arguments *arguments, PyObject *object, Extra extra, int depth)
{
    if (depth > DEEPEST)
        return refuse("argument %zd is nested more than %d deep", extra.position, DEEPEST);
    PyObject *entry = way_of(object, extra.position);
    if (!entry)
        return false;
    Way way = (Way)PyLong_AsLong(PyTuple_GetItem(entry, 0));
    PyObject *with = PyTuple_GetItem(entry, 1);
    PyObject *on_write = PyTuple_GetItem(entry, 2);
    if (on_write != Py_None)
        extra = (Extra){extra.position, .object = object, .on_write = on_write};
    if (way != WAY_TUPLE && way != WAY_CONVERTED)
        return read_leaf(arguments, way, object, with, extra);
    Py_ssize_t members = way == WAY_TUPLE ? PyTuple_Size(object) : 0;
    add_to_key(arguments, Py_TYPE(object), (uint64_t)members);
    if (way == WAY_CONVERTED) {
        PyObject *converted = arguments_keep(arguments, PyObject_CallFunctionObjArgs(with, object, NULL));
        return converted && read_object(arguments, converted, extra, depth + 1);
    }
    for (Py_ssize_t i = 0; i < members; i++)
        if (!read_object(arguments, PyTuple_GetItem(object, i), extra, depth + 1))
            return false;
    return true;
}

bool arguments_read(Arguments *arguments, PyObject *objects)
{
    /* Each is small enough for malloc's quickest path. */
    coop_bytes_reserve(&arguments->all, USUAL_COUNT * sizeof(CoopArgument));
    coop_bytes_reserve(&arguments->extras, USUAL_COUNT * sizeof(Extra));
    coop_bytes_reserve(&arguments->extents, USUAL_COUNT * sizeof(int64_t[6]));
    coop_bytes_reserve(&arguments->key, USUAL_COUNT * sizeof(int64_t[6]));
    for (Py_ssize_t i = 0, count = PyTuple_Size(objects); i < count; i++)
        if (!read_object(arguments, PyTuple_GetItem(objects, i), (Extra){.position = i}, 0))
            return false;
    if (arguments->all.failed || arguments->extras.failed || arguments->extents.failed ||
        arguments->key.failed)
        return PyErr_NoMemory() != NULL;
    /* Only now do the extents stay where they are. */
    CoopArgument *all = (CoopArgument *)arguments->all.data;
    const Extra *extras = (const Extra *)arguments->extras.data;
    for (int i = 0; i < arguments->count; i++) {
        all[i].shape = (const int64_t *)arguments->extents.data + extras[i].first_extent;
        all[i].strides = all[i].shape + all[i].rank;
    }
    return true;
}

void arguments_clear(Arguments *arguments)
{
    coop_bytes_clear(&arguments->all);
    coop_bytes_clear(&arguments->extras);
    coop_bytes_clear(&arguments->extents);
    coop_bytes_clear(&arguments->key);
    Py_CLEAR(arguments->kept);
}
