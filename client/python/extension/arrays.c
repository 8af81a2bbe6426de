/* The three public protocols by which a library says where its array is. */
#include "client/python/extension/extension.h"

#include "client/python/extension/dlpack.h"

/* By DLPack's code and bits. */
static const struct {
    uint8_t code, bits;
    const char *name;
} dtypes[] = {
    {2, 32, "float32"},
    {4, 16, "bfloat16"},
    {2, 16, "float16"},
    {2, 64, "float64"},
    {0, 32, "int32"},
    {0, 64, "int64"},
    {0, 8, "int8"},
    {0, 16, "int16"},
    {1, 8, "uint8"},
    {1, 16, "uint16"},
    {1, 32, "uint32"},
    {1, 64, "uint64"},
    {6, 8, "bool"},
    {5, 64, "complex64"},
    {5, 128, "complex128"},
    {5, 32, "complex32"},
    {10, 8, "float8_e4m3fn"},
    {12, 8, "float8_e5m2"},
    {11, 8, "float8_e4m3fnuz"},
    {13, 8, "float8_e5m2fnuz"},
    {14, 8, "float8_e8m0fnu"},
};

static const char *dtype_of(const DlTensor *tensor)
{
    enum { FLOAT4 = 17 };
    if (tensor->code == FLOAT4 && tensor->lanes == 2)
        return "float4_e2m1fn_x2";
    for (size_t i = 0; tensor->lanes == 1 && i < COUNT_OF(dtypes); i++)
        if (dtypes[i].code == tensor->code && dtypes[i].bits == tensor->bits)
            return dtypes[i].name;
    return "opaque";
}

/* Room for a shape and its strides, which is valid until the next array is read. */
static int64_t *add_extents(const ArrayReading *reading, Py_ssize_t rank)
{
    CoopBytes *extents = &reading->arguments->extents;
    size_t size = 2 * (size_t)rank * sizeof(int64_t);
    if (!coop_bytes_reserve(extents, size))
        return (int64_t *)PyErr_NoMemory();
    reading->array->rank = (int)rank;
    reading->extra->first_extent = extents->size / sizeof(int64_t);
    extents->size += size;
    return (int64_t *)extents->data + reading->extra->first_extent;
}

static void fill_row_major(int64_t *shape, const CoopArgument *array)
{
    int64_t stride = array->item_size;
    for (int axis = array->rank; axis-- > 0; stride *= shape[axis])
        shape[array->rank + axis] = stride;
}

/* The stride of an axis with one item says nothing. */
static void find_layout(const ArrayReading *reading, const int64_t *shape, int64_t alignment)
{
    const CoopArgument *array = reading->array;
    const int64_t *strides = shape + array->rank;
    int64_t by_rows = array->item_size;
    int64_t by_columns = array->item_size;
    bool is_c = true;
    bool is_f = true;
    bool is_aligned = ((uintptr_t)array->data & (uintptr_t)(alignment - 1)) == 0;
    for (int first = 0, last = array->rank - 1; last >= 0; first++, last--) {
        is_c &= shape[last] == 1 || strides[last] == by_rows;
        is_f &= shape[first] == 1 || strides[first] == by_columns;
        by_rows *= shape[last];
        by_columns *= shape[first];
    }
    for (int axis = 0; !is_c && array->item_size > 0 && axis < array->rank; axis++)
        is_aligned &= shape[axis] == 1 || strides[axis] % array->item_size == 0;
    reading->extra->layout = (char)(is_c || by_rows == 0 ? 'C' : is_f ? 'F' : 'A');
    reading->extra->is_aligned = is_aligned;
}

static bool read_tensor(const ArrayReading *reading, const DlTensor *tensor)
{
    CoopArgument *array = reading->array;
    bool is_on_gpu = tensor->device_type == DLPACK_CUDA;
    if (!is_on_gpu && tensor->device_type != DLPACK_CUDA_MANAGED && tensor->device_type != DLPACK_CUDA_HOST)
        return refuse("argument %zd is a tensor that is not on a GPU", reading->extra->position);
    *array = (CoopArgument){COOP_ARGUMENT_ARRAY,
                            dtype_of(tensor),
                            .item_size = (tensor->bits * tensor->lanes + 7) / 8,
                            .data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL,
                            .has_device = is_on_gpu,
                            .device = tensor->device};
    int64_t *shape = add_extents(reading, tensor->rank);
    if (!shape)
        return false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        shape[axis] = tensor->shape[axis];
        shape[tensor->rank + axis] = tensor->strides ? tensor->strides[axis] * array->item_size : 0;
    }
    if (!tensor->strides)
        fill_row_major(shape, array);
    find_layout(reading, shape, 1);
    return true;
}

bool array_from_exchange(const ArrayReading *reading, PyObject *object, PyObject *capsule)
{
    const DlExchange *exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    if (!exchange)
        return false;
    while (exchange && exchange->major > DLPACK_MAJOR)
        exchange = exchange->earlier;
    if (!exchange || !exchange->view)
        return array_from_dlpack(reading, object);
    DlTensor tensor;
    if (exchange->view(object, &tensor) != 0 || !read_tensor(reading, &tensor))
        return false;
    reading->array->stream = COOP_DEFAULT_STREAM;
    if (tensor.device_type != DLPACK_CUDA)
        return true;
    CurrentStream *current = &reading->arguments->current;
    bool is_known = current->library == exchange && current->device == tensor.device;
    if (!is_known && exchange->current_stream(DLPACK_CUDA, tensor.device, &current->stream) != 0)
        return false;
    current->library = exchange;
    current->device = tensor.device;
    if (current->stream)
        reading->array->stream = current->stream;
    return true;
}

/* The capsule is not consumed, so it frees the export once the launch lets go of it. */
bool array_from_dlpack(const ArrayReading *reading, PyObject *object)
{
    PyObject *capsule =
        arguments_keep(reading->arguments, PyObject_CallMethod(bindings.hooks, "export", "(O)", object));
    const DlTensor *tensor = capsule ? PyCapsule_GetPointer(capsule, "dltensor") : NULL;
    if (!tensor || !read_tensor(reading, tensor))
        return false;
    reading->array->stream = COOP_DEFAULT_STREAM;
    return true;
}

/* NULL for None too. */
static PyObject *entry_of(PyObject *interface, const char *name)
{
    PyObject *entry = PyDict_GetItemString(interface, name);
    return entry == Py_None ? NULL : entry;
}

static bool read_integers(PyObject *sequence, Py_ssize_t count, int64_t *integers)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        AUTO_OBJECT PyObject *item = PySequence_GetItem(sequence, i);
        if (!item || ((integers[i] = PyLong_AsLongLong(item)) == -1 && PyErr_Occurred()))
            return false;
    }
    return true;
}

/* A typestr says only the size of a record, or of a dtype that NumPy lacks, so for those Python asks the
 * object. */
static bool read_dtype(CoopArgument *array, PyObject *object, PyObject *typestr, int64_t *alignment)
{
    PyObject *known = PyDict_GetItem(bindings.dtypes, typestr);
    AUTO_OBJECT PyObject *found =
        known ? Py_NewRef(known)
              : PyObject_CallMethod(bindings.hooks, "describe_dtype", "OO", typestr, object);
    if (!found)
        return false;
    array->dtype = PyBytes_AsString(PyTuple_GetItem(found, 0));
    array->item_size = PyLong_AsLongLong(PyTuple_GetItem(found, 1));
    *alignment = PyLong_AsLongLong(PyTuple_GetItem(found, 2));
    return true;
}

bool array_from_interface(const ArrayReading *reading, PyObject *object, PyObject *attribute)
{
    CoopArgument *array = reading->array;
    AUTO_OBJECT PyObject *interface = PyObject_GetAttr(object, attribute);
    if (!interface)
        return false;
    PyObject *sizes = entry_of(interface, "shape");
    PyObject *typestr = entry_of(interface, "typestr");
    PyObject *data = entry_of(interface, "data");
    PyObject *strides = entry_of(interface, "strides");
    PyObject *stream = entry_of(interface, "stream");
    if (!sizes || !typestr || !data || entry_of(interface, "mask"))
        return refuse("argument %zd: its %U has a mask, or lacks a shape, a typestr or data",
                      reading->extra->position, attribute);
    AUTO_OBJECT PyObject *address = PySequence_GetItem(data, 0);
    AUTO_OBJECT PyObject *is_read_only = address ? PySequence_GetItem(data, 1) : NULL;
    Py_ssize_t rank = is_read_only ? PySequence_Size(sizes) : -1;
    int64_t alignment = 1;
    int64_t *shape =
        rank >= 0 && read_dtype(array, object, typestr, &alignment) ? add_extents(reading, rank) : NULL;
    if (!shape || !read_integers(sizes, rank, shape) ||
        (strides && !read_integers(strides, rank, shape + rank)))
        return false;
    if (!strides)
        fill_row_major(shape, array);
    array->kind = attribute == bindings.host_interface ? COOP_ARGUMENT_HOST_ARRAY : COOP_ARGUMENT_ARRAY;
    array->data = address == Py_None ? NULL : PyLong_AsVoidPtr(address);
    array->is_read_only = PyObject_IsTrue(is_read_only);
    array->stream = stream && !reading->extra->follows_default ? PyLong_AsVoidPtr(stream) : NULL;
    find_layout(reading, shape, alignment);
    return !PyErr_Occurred();
}
