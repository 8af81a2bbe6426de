#include "client/python/extension/extension.h"

Bindings bindings;

bool refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_OBJECT PyObject *message = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    AUTO_OBJECT PyObject *none = message ? PyObject_CallMethod(bindings.hooks, "fail", "iOs",
                                                               COOP_ERROR_ARGUMENT, message, "bad_argument")
                                         : NULL;
    return false;
}

static int read_address(PyObject *integer, void *function)
{
    void *address = PyLong_AsVoidPtr(integer);
    memcpy(function, &address, sizeof address);
    return !PyErr_Occurred();
}

static PyObject *bind(PyObject *module, PyObject *arguments)
{
    (void)module;
    Bindings *own = &bindings;
    if (!PyArg_ParseTuple(arguments, "OO&O&O&O&O&", &own->hooks, read_address, &own->launch, read_address,
                          &own->rehearse, read_address, &own->gpu_for, read_address, &own->kernel_param,
                          read_address, &own->error_free))
        return NULL;
    Py_INCREF(own->hooks);
    own->ways = PyObject_GetAttrString(own->hooks, "WAYS");
    own->dtypes = PyObject_GetAttrString(own->hooks, "PLAIN_DTYPES");
    own->is_neg = PyUnicode_InternFromString("is_neg");
    own->is_conj = PyUnicode_InternFromString("is_conj");
    own->cuda_interface = PyUnicode_InternFromString("__cuda_array_interface__");
    own->host_interface = PyUnicode_InternFromString("__array_interface__");
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static bool read_alone(Arguments *arguments, PyObject *object)
{
    AUTO_OBJECT PyObject *alone = PyTuple_Pack(1, object);
    return alone && arguments_read(arguments, alone);
}

static PyObject *describe(PyObject *module, PyObject *object)
{
    (void)module;
    AUTO_ARGUMENTS Arguments arguments = {0};
    if (!read_alone(&arguments, object))
        return NULL;
    if (arguments.count != 1)
        return Py_NewRef(Py_None);
    const CoopArgument *argument = (const CoopArgument *)arguments.all.data;
    const Extra *extra = (const Extra *)arguments.extras.data;
    return Py_BuildValue("izis#ii", argument->kind, argument->dtype, argument->rank, &extra->layout,
                         (Py_ssize_t)(extra->layout != 0), argument->is_read_only, extra->is_aligned);
}

static PyObject *describe_rows(PyObject *module, PyObject *object)
{
    (void)module;
    AUTO_ARGUMENTS Arguments arguments = {0};
    if (!read_alone(&arguments, object))
        return NULL;
    const CoopArgument *array = (const CoopArgument *)arguments.all.data;
    if (arguments.count != 1 || array->kind < COOP_ARGUMENT_ARRAY)
        return Py_NewRef(Py_None);
    AUTO_OBJECT PyObject *shape = PyTuple_New(array->rank);
    for (int axis = 0; shape && axis < array->rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(array->shape[axis]);
        if (!extent || PyTuple_SetItem(shape, axis, extent) != 0)
            return NULL;
    }
    RowFact facts = rows_facts(array);
    RowLengths lengths = rows_length_class(array, facts);
    return Py_BuildValue("OiiiLLL", shape, !!(facts & ROWS_DENSE), !!(facts & ROWS_ALIGNED),
                         !!(facts & ROWS_COMMON), (long long)lengths.shortest, (long long)lengths.longest,
                         (long long)rows_count_class(array));
}

/* A batch's size varies from launch to launch, so of the first extent only the power of two counts. */
static PyObject *describe_sizes(PyObject *module, PyObject *objects)
{
    (void)module;
    AUTO_ARGUMENTS Arguments arguments = {0};
    if (!arguments_read(&arguments, objects))
        return NULL;
    const CoopArgument *all = (const CoopArgument *)arguments.all.data;
    const CoopGpuInfo *gpu = NULL;
    bindings.gpu_for(all, arguments.count, &gpu, NULL);
    AUTO_BYTES CoopBytes sizes = {0};
    for (const CoopArgument *each = all; each < all + arguments.count; each++) {
        for (int axis = 0; each->kind >= COOP_ARGUMENT_ARRAY && axis < each->rank; axis++) {
            int64_t extent = each->shape[axis];
            extent = axis > 0 || extent <= 1 ? extent : 65 - __builtin_clzll((uint64_t)extent - 1);
            coop_bytes_append(&sizes, &extent, sizeof extent);
        }
    }
    return sizes.failed ? PyErr_NoMemory()
                        : Py_BuildValue("iy#y#", gpu ? gpu->device : -1, coop_bytes_text(&sizes),
                                        (Py_ssize_t)sizes.size, coop_bytes_text(&arguments.key),
                                        (Py_ssize_t)arguments.key.size);
}

PyMODINIT_FUNC PyInit__extension(void);

PyMODINIT_FUNC PyInit__extension(void)
{
    static PyMethodDef methods[] = {
        {"bind", bind, METH_VARARGS, "Takes the hooks, and the addresses of libcoopclient's functions."},
        {"describe", describe, METH_O,
         "An argument's kind, dtype, rank and layout, and whether it is read-only and aligned."},
        {"describe_rows", describe_rows, METH_O, "An array's coopclient._core.rows.fits.Rows, as a tuple."},
        {"describe_sizes", describe_sizes, METH_O,
         "Of a tuple of arguments: their GPU or -1, bytes for their extents, and bytes for their types "
         "here."},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_extension", .m_size = -1, .m_methods = methods};
    AUTO_OBJECT PyObject *module = PyModule_Create(&definition);
    return module && launcher_add_types(module) ? TAKE(module) : NULL;
}
