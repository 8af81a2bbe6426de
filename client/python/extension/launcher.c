/* Launcher(owner, arity, is_generic)[grid, block, stream, shared, cluster] is a Launch, which is called with
 * the kernel's arguments. So is its on_rows(rows, stream), where a count of None is that of the lead's. The
 * owner is a coopclient._launch.kernel.Launchable, whose methods do what is rare.
 */
#include "client/python/extension/extension.h"

#include <limits.h>
#include <structmember.h>

typedef struct Launcher {
    PyObject ob_base;
    PyObject *owner;
    Py_ssize_t arity; /* of a generic one; any other count of arguments goes through owner._bind */
    int is_generic;   /* it is compiled for its arguments' types and its block, and not only for its GPU */
    PyObject
        *forms; /* by key: a CoopKernel's address, its form, None or what to call after a launch, and True */
    PyObject *constants; /* bytes: at each position, whether an integer there, or how an array lies, is
                            compiled in */
    Py_ssize_t lead;     /* the position of the array whose rows it works on, or -1 */
    PyObject *last;      /* the entry of `forms` that was used last */
} Launcher;

typedef struct Launch {
    PyObject ob_base;
    Launcher *launcher;
    CoopLaunch launch;
    bool follows_lead;
    PyObject *stream; /* so that it outlives the launch */
} Launch;

static PyObject *launch_type;

static bool raise_error(CoopError *error)
{
    AUTO_OBJECT PyObject *none =
        PyObject_CallMethod(bindings.hooks, "fail", "iss", error->status, error->message, error->code);
    bindings.error_free(error);
    return false;
}

static bool read_size(PyObject *object, const char *what, unsigned *size)
{
    long long value = PyLong_AsLongLong(object);
    *size = (unsigned)value;
    if (value >= 0 && value <= INT_MAX)
        return true;
    PyErr_Clear();
    return refuse("the %s: expected an integer from 0 to %d, got %R", what, INT_MAX, object);
}

static bool read_shape(PyObject *object, const char *what, unsigned shape[3])
{
    shape[0] = shape[1] = shape[2] = 1;
    Py_ssize_t count = PyLong_Check(object) ? -1 : PySequence_Size(object);
    if (count < 0) {
        PyErr_Clear();
        return read_size(object, what, shape);
    }
    if (count < 1 || count > 3)
        return refuse("the %s: expected one to three sizes, got %R", what, object);
    for (Py_ssize_t axis = 0; axis < count; axis++) {
        AUTO_OBJECT PyObject *size = PySequence_GetItem(object, axis);
        if (!size || !read_size(size, what, &shape[axis]))
            return false;
    }
    return true;
}

/* Zeros would mean the kernel's own shape. */
static bool read_threads(PyObject *object, const char *what, unsigned shape[3])
{
    if (!read_shape(object, what, shape))
        return false;
    return (shape[0] && shape[1] && shape[2]) || refuse("the %s: no size may be 0, got %R", what, object);
}

/* 0 only keeps its place in the brackets. The default stream is chosen with an object. */
static bool read_stream(PyObject *object, void **stream)
{
    AUTO_OBJECT PyObject *handle = PyLong_Check(object)
                                       ? Py_NewRef(object)
                                       : PyObject_CallMethod(bindings.hooks, "stream_handle", "(O)", object);
    *stream = handle ? PyLong_AsVoidPtr(handle) : NULL;
    return !PyErr_Occurred();
}

/* NULL if it is left out, or None. */
static PyObject *setting_at(PyObject *settings, Py_ssize_t place)
{
    PyObject *setting = place < PyTuple_Size(settings) ? PyTuple_GetItem(settings, place) : NULL;
    return setting == Py_None ? NULL : setting;
}

static bool read_settings(PyObject *settings, CoopLaunch *launch)
{
    if (!PyTuple_Check(settings) || PyTuple_Size(settings) < 2 || PyTuple_Size(settings) > 5)
        return refuse("launch it as kernel[grid, block](...), or with stream, shared and cluster too");
    PyObject *stream = setting_at(settings, 2);
    PyObject *shared = setting_at(settings, 3);
    PyObject *cluster = setting_at(settings, 4);
    unsigned bytes = 0;
    if (!read_shape(PyTuple_GetItem(settings, 0), "grid", launch->grid) ||
        !read_threads(PyTuple_GetItem(settings, 1), "block", launch->block))
        return false;
    if ((stream && !read_stream(stream, &launch->stream)) ||
        (shared && !read_size(shared, "shared bytes", &bytes)))
        return false;
    launch->shared_bytes = bytes;
    if (!launch->grid[1] || !launch->grid[2])
        launch->grid[0] = 0;
    return !cluster || read_threads(cluster, "cluster", launch->cluster);
}

static PyObject *new_launch(PyObject *launcher, const CoopLaunch *launch, PyObject *stream, bool follows_lead)
{
    Launch *made = (Launch *)PyType_GenericAlloc((PyTypeObject *)launch_type, 0);
    if (!made)
        return NULL;
    made->launcher = (Launcher *)Py_NewRef(launcher);
    made->launch = *launch;
    made->follows_lead = follows_lead;
    made->stream = Py_XNewRef(stream);
    return (PyObject *)made;
}

static PyObject *configure(PyObject *self, PyObject *settings)
{
    CoopLaunch launch = {0};
    return read_settings(settings, &launch) ? new_launch(self, &launch, setting_at(settings, 2), false)
                                            : NULL;
}

static PyObject *on_rows(PyObject *self, PyObject *settings)
{
    CoopLaunch launch = {0};
    PyObject *rows = setting_at(settings, 0);
    PyObject *stream = setting_at(settings, 1);
    if (rows && (launch.rows = PyLong_AsLongLong(rows)) < 0) {
        PyErr_Clear();
        refuse("the rows: expected an integer of 0 or more, got %R", rows);
        return NULL;
    }
    return !stream || read_stream(stream, &launch.stream) ? new_launch(self, &launch, stream, !rows) : NULL;
}

/* NULL until a compile has shown which it is, and where that is no array. */
static const CoopArgument *find_lead(const Launch *launch, const Arguments *arguments)
{
    const CoopArgument *all = (const CoopArgument *)arguments->all.data;
    const Extra *extras = (const Extra *)arguments->extras.data;
    for (int i = 0; launch->follows_lead && i < arguments->count; i++)
        if (extras[i].position == launch->launcher->lead)
            return all[i].kind >= COOP_ARGUMENT_ARRAY ? &all[i] : NULL;
    return NULL;
}

static PyObject *make_key(const Launch *launch, Arguments *arguments, int device)
{
    const Launcher *launcher = launch->launcher;
    if (!launcher->is_generic)
        return PyLong_FromLong(device);
    CoopBytes *key = &arguments->key;
    size_t typed = key->size;
    coop_bytes_append(key, &device, sizeof device);
    coop_bytes_append(key, launch->launch.block, sizeof launch->launch.block);
    coop_bytes_append(key, launch->launch.cluster, sizeof launch->launch.cluster);
    const CoopArgument *all = (const CoopArgument *)arguments->all.data;
    const Extra *extras = (const Extra *)arguments->extras.data;
    const char *is_constant = PyBytes_AsString(launcher->constants);
    Py_ssize_t known = PyBytes_Size(launcher->constants);
    const CoopArgument *lead = find_lead(launch, arguments);
    for (int i = 0; i < arguments->count && extras[i].position < known; i++) {
        if (!is_constant[extras[i].position])
            continue;
        bool is_array = all[i].kind >= COOP_ARGUMENT_ARRAY;
        coop_bytes_append(key, (int64_t[]){i, is_array ? 0 : all[i].integer}, sizeof(int64_t[2]));
        if (is_array)
            rows_add_to_key(key, &all[i], lead);
    }
    PyObject *made =
        key->failed ? PyErr_NoMemory() : PyBytes_FromStringAndSize(key->data, (Py_ssize_t)key->size);
    key->size = typed;
    return made;
}

/* `device` is -1 without a GPU. The owner may rehearse a launch that `runs`, and says whether its answer is
 * final. */
static PyObject *find_form(const Launch *launch, PyObject *objects, Arguments *arguments, int device,
                           bool runs)
{
    Launcher *launcher = launch->launcher;
    AUTO_OBJECT PyObject *key = make_key(launch, arguments, device);
    PyObject *known = key ? PyDict_GetItem(launcher->forms, key) : NULL;
    if (known || !key)
        return Py_XNewRef(known);
    const unsigned *block = launch->launch.block;
    const unsigned *cluster = launch->launch.cluster;
    AUTO_OBJECT PyObject *entry =
        PyObject_CallMethod(launcher->owner, "_entry", "i(III)(III)OO", device, block[0], block[1], block[2],
                            cluster[0], cluster[1], cluster[2], objects, runs ? (PyObject *)launch : Py_None);
    if (entry && PyTuple_GetItem(entry, 3) != Py_True)
        return TAKE(entry);
    /* The compile may have found more constants. */
    AUTO_OBJECT PyObject *whole = entry ? make_key(launch, arguments, device) : NULL;
    return whole && PyDict_SetItem(launcher->forms, whole, entry) == 0 ? TAKE(entry) : NULL;
}

static PyObject *bind_arguments(const Launcher *launcher, PyObject *positional, PyObject *named)
{
    if ((!launcher->is_generic || PyTuple_Size(positional) == launcher->arity) &&
        (!named || PyDict_Size(named) == 0))
        return Py_NewRef(positional);
    return PyObject_CallMethod(launcher->owner, "_bind", "OO", positional, named ? named : Py_None);
}

static bool settle_streams(const Launcher *launcher, Arguments *arguments, CoopLaunch *launch)
{
    CoopArgument *all = (CoopArgument *)arguments->all.data;
    const Extra *extras = (const Extra *)arguments->extras.data;
    bool has_stream = launch->stream != NULL;
    for (int i = 0; !launch->stream && i < arguments->count; i++) {
        all[i].stream = extras[i].follows_default ? COOP_DEFAULT_STREAM : all[i].stream;
        has_stream |= all[i].stream != NULL;
    }
    if (has_stream)
        return true;
    AUTO_OBJECT PyObject *stream = PyObject_CallMethod(launcher->owner, "_stream", NULL);
    return stream && read_stream(stream, &launch->stream);
}

static bool report_writes(const CoopKernel *kernel, const Arguments *arguments)
{
    const Extra *extras = (const Extra *)arguments->extras.data;
    for (int i = 0; i < arguments->count; i++) {
        if (!extras[i].on_write || !bindings.kernel_param(kernel, i)->written)
            continue;
        AUTO_OBJECT PyObject *none = PyObject_CallFunctionObjArgs(extras[i].on_write, extras[i].object, NULL);
        if (!none)
            return false;
    }
    return true;
}

static bool settle(const Launch *self, Arguments *arguments, CoopLaunch *launch)
{
    *launch = self->launch;
    const CoopArgument *lead = find_lead(self, arguments);
    if (lead)
        launch->rows = rows_count(lead);
    return settle_streams(self->launcher, arguments, launch);
}

static bool run(const Launch *self, PyObject *entry, Arguments *arguments)
{
    CoopLaunch launch;
    if (!settle(self, arguments, &launch))
        return false;
    CoopKernel *kernel = PyLong_AsVoidPtr(PyTuple_GetItem(entry, 0));
    CoopError *error = NULL;
    /* The driver blocks while its queue is full. */
    PyThreadState *thread = PyEval_SaveThread();
    bindings.launch(kernel, &launch, (const CoopArgument *)arguments->all.data, arguments->count, &error);
    PyEval_RestoreThread(thread);
    if (error)
        return raise_error(error);
    if (!report_writes(kernel, arguments))
        return false;
    PyObject *after = PyTuple_GetItem(entry, 2);
    AUTO_OBJECT PyObject *none = after == Py_None ? Py_NewRef(after) : PyObject_CallNoArgs(after);
    return none != NULL;
}

/* Returns the form's entry. Compiling alone needs no GPU. */
static PyObject *carry_out(const Launch *launch, PyObject *positional, PyObject *named, bool runs)
{
    AUTO_OBJECT PyObject *objects = bind_arguments(launch->launcher, positional, named);
    AUTO_ARGUMENTS Arguments arguments = {0};
    if (!objects || !arguments_read(&arguments, objects))
        return NULL;
    const CoopGpuInfo *gpu = NULL;
    CoopError *error = NULL;
    bindings.gpu_for((const CoopArgument *)arguments.all.data, arguments.count, &gpu, &error);
    if (error && (runs || error->status != COOP_ERROR_GPU)) {
        raise_error(error);
        return NULL;
    }
    if (error)
        bindings.error_free(error);
    AUTO_OBJECT PyObject *entry = find_form(launch, objects, &arguments, gpu ? gpu->device : -1, runs);
    if (!entry)
        return NULL;
    AUTO_OBJECT PyObject *earlier = launch->launcher->last;
    launch->launcher->last = Py_NewRef(entry);
    return !runs || run(launch, entry, &arguments) ? TAKE(entry) : NULL;
}

/* An empty batch is no fault, and its arrays' types may be unlike any other batch's. But rows may have a sum.
 */
static PyObject *call(PyObject *self, PyObject *positional, PyObject *named)
{
    const Launch *launch = (const Launch *)self;
    bool is_on_rows = !launch->launch.block[0];
    bool has_work = launch->launch.grid[0] || is_on_rows;
    AUTO_OBJECT PyObject *entry = has_work ? carry_out(launch, positional, named, true) : Py_NewRef(Py_None);
    return entry ? Py_NewRef(Py_None) : NULL;
}

static PyObject *prepare(PyObject *self, PyObject *positional, PyObject *named)
{
    AUTO_OBJECT PyObject *entry = carry_out((const Launch *)self, positional, named, false);
    return entry ? PyObject_GetAttrString(PyTuple_GetItem(entry, 1), "artifact") : NULL;
}

/* Of a CoopKernel's address, and a tuple of all the arguments. */
static PyObject *rehearse(PyObject *self, PyObject *given)
{
    PyObject *address = NULL;
    PyObject *objects = NULL;
    AUTO_ARGUMENTS Arguments arguments = {0};
    CoopLaunch launch;
    if (!PyArg_ParseTuple(given, "OO!", &address, &PyTuple_Type, &objects) ||
        !arguments_read(&arguments, objects) || !settle((const Launch *)self, &arguments, &launch))
        return NULL;
    if (!launch.rows && !launch.grid[0])
        return Py_NewRef(Py_None);
    CoopKernel *kernel = PyLong_AsVoidPtr(address);
    CoopError *error = NULL;
    double microseconds = 0;
    PyThreadState *thread = PyEval_SaveThread();
    bindings.rehearse(kernel, &launch, (const CoopArgument *)arguments.all.data, arguments.count,
                      &microseconds, &error);
    PyEval_RestoreThread(thread);
    if (!error)
        return PyFloat_FromDouble(microseconds);
    raise_error(error);
    return NULL;
}

static PyObject *new_launcher(PyTypeObject *type, PyObject *positional, PyObject *named)
{
    (void)named;
    AUTO_OBJECT PyObject *made = PyType_GenericAlloc(type, 0);
    Launcher *launcher = (Launcher *)made;
    PyObject *owner = NULL;
    if (!made || !PyArg_ParseTuple(positional, "Onp", &owner, &launcher->arity, &launcher->is_generic))
        return NULL;
    launcher->owner = Py_NewRef(owner);
    launcher->lead = -1;
    launcher->last = Py_NewRef(Py_None);
    launcher->forms = PyDict_New();
    launcher->constants = PyBytes_FromString("");
    return launcher->forms && launcher->constants ? TAKE(made) : NULL;
}

/* A cycle through either type also runs through a Python object, which can break it. */
static int visit_launcher(PyObject *self, visitproc visit, void *arg)
{
    const Launcher *launcher = (const Launcher *)self;
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(launcher->owner);
    Py_VISIT(launcher->forms);
    Py_VISIT(launcher->last);
    return 0;
}

static int visit_launch(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((Launch *)self)->launcher);
    Py_VISIT(((Launch *)self)->stream);
    return 0;
}

static void free_with(PyObject *self, PyObject *const *members, size_t count)
{
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    for (size_t i = 0; i < count; i++)
        Py_XDECREF(members[i]);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

static void free_launcher(PyObject *self)
{
    const Launcher *launcher = (const Launcher *)self;
    PyObject *members[] = {launcher->owner, launcher->forms, launcher->constants, launcher->last};
    free_with(self, members, COUNT_OF(members));
}

static void free_launch(PyObject *self)
{
    PyObject *members[] = {(PyObject *)((Launch *)self)->launcher, ((Launch *)self)->stream};
    free_with(self, members, COUNT_OF(members));
}

bool launcher_add_types(PyObject *module)
{
    static PyMemberDef members[] = {
        {"constants", T_OBJECT_EX, offsetof(Launcher, constants), 0, NULL},
        {"lead", T_PYSSIZET, offsetof(Launcher, lead), 0, NULL},
        {"last", T_OBJECT_EX, offsetof(Launcher, last), READONLY, NULL},
        {0},
    };
    static PyMethodDef methods[] = {
        {"prepare", (PyCFunction)(void (*)(void))prepare, METH_VARARGS | METH_KEYWORDS,
         "Compiles or fetches what a launch on these arguments would run, and returns its Artifact."},
        {"rehearse", rehearse, METH_VARARGS,
         "The microseconds that a form takes, or None if there is no work."},
        {0},
    };
    static PyMethodDef launcher_methods[] = {
        {"on_rows", on_rows, METH_VARARGS, "A launch with no grid and no block."},
        {0},
    };
    PyType_Slot launcher[] = {{Py_tp_methods, launcher_methods},
                              {Py_tp_new, new_launcher},
                              {Py_mp_subscript, configure},
                              {Py_tp_members, members},
                              {Py_tp_traverse, visit_launcher},
                              {Py_tp_dealloc, free_launcher},
                              {0}};
    PyType_Slot launch[] = {{Py_tp_call, call},
                            {Py_tp_methods, methods},
                            {Py_tp_traverse, visit_launch},
                            {Py_tp_dealloc, free_launch},
                            {0}};
    launch_type =
        PyType_FromSpec(&(PyType_Spec){"coopclient.Launch", sizeof(Launch), 0,
                                       Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, launch});
    AUTO_OBJECT PyObject *type = launch_type
                                     ? PyType_FromSpec(&(PyType_Spec){"coopclient.Launcher", sizeof(Launcher),
                                                                      0, Py_TPFLAGS_HAVE_GC, launcher})
                                     : NULL;
    return type && PyModule_AddObjectRef(module, "Launcher", type) == 0;
}
