#include "client/lib/launch/packing.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct Packer {
    const Signature *signature;
    int place;
    const Param *param;
    const CoopArgument *argument;
    Slot *slot;
    void **pointer;
} Packer;

/* An array with all that its caller may leave out filled in. */
typedef struct Extents {
    int rank;
    const int64_t *shape, *strides;
    int64_t item_size, count;
} Extents;

CoopArgument coop_integer(int64_t value)
{
    return (CoopArgument){COOP_ARGUMENT_INTEGER, .integer = value};
}

CoopArgument coop_real(double value)
{
    return (CoopArgument){COOP_ARGUMENT_REAL, .real = value};
}

CoopArgument coop_array(const void *data, const char *dtype, int64_t count)
{
    return (CoopArgument){COOP_ARGUMENT_ARRAY, dtype, .data = (void *)data, .count = count};
}

CoopArgument coop_host_array(const void *data, const char *dtype, int64_t count)
{
    return (CoopArgument){COOP_ARGUMENT_HOST_ARRAY, dtype, .data = (void *)data, .count = count};
}

bool argument_is_array(const CoopArgument *argument)
{
    return argument->kind == COOP_ARGUMENT_ARRAY || argument->kind == COOP_ARGUMENT_HOST_ARRAY;
}

static Extents extents_of(const CoopArgument *array)
{
    Extents extents = {array->shape ? array->rank : 1, array->shape ? array->shape : &array->count,
                       array->strides, array->item_size, 1};
    const Number *number = extents.item_size ? NULL : number_named(array->dtype);
    if (number)
        extents.item_size = number->size;
    for (int axis = 0; axis < extents.rank && extents.count >= 0; axis++)
        if (extents.shape[axis] < 0 ||
            __builtin_mul_overflow(extents.count, extents.shape[axis], &extents.count))
            extents.count = -1;
    return extents;
}

/* The stride of an axis with one item says nothing, and libraries differ in what they put there. */
static bool has_layout(const Extents *extents, char layout)
{
    if (layout == 'A' || extents->count <= 1 || (layout == 'C' && !extents->strides))
        return true;
    int64_t expected = extents->item_size;
    for (int i = 0; i < extents->rank; i++) {
        int axis = layout == 'F' ? i : extents->rank - 1 - i;
        if (extents->shape[axis] != 1 &&
            (extents->strides ? extents->strides[axis] != expected : extents->shape[axis] != extents->count))
            return false;
        expected *= extents->shape[axis];
    }
    return true;
}

Span argument_span(const CoopArgument *argument)
{
    Extents extents = extents_of(argument);
    if (!extents.strides || extents.count == 0)
        return (Span){argument->data, (size_t)(extents.count * extents.item_size)};
    int64_t lowest = 0;
    int64_t highest = extents.item_size;
    for (int axis = 0; axis < extents.rank; axis++)
        *(extents.strides[axis] < 0 ? &lowest : &highest) +=
            (extents.shape[axis] - 1) * extents.strides[axis];
    return (Span){(char *)argument->data + lowest, (size_t)(highest - lowest)};
}

CoopError *refuse_argument(const Signature *signature, int place, const char *format, ...)
{
    const CoopKernelParamInfo *param = &signature->params[place].info;
    AUTO_BYTES CoopBytes text = {0};
    coop_bytes_printf(&text, "%s: argument %d", signature->info.name, place);
    if (*param->name || *param->type)
        coop_bytes_printf(&text, " (%s%s%s)", param->type, *param->name && *param->type ? " " : "",
                          param->name);
    coop_bytes_puts(&text, " ");
    va_list arguments;
    va_start(arguments, format);
    coop_bytes_vprintf(&text, format, arguments);
    va_end(arguments);
    return text.failed ? error_memory() : error_launch("%s", text.data);
}

#define refuse(packer, ...) refuse_argument((packer)->signature, (packer)->place, __VA_ARGS__)

static Slot *next_slot(Packer *packer)
{
    return *packer->pointer++ = packer->slot++;
}

static CoopError *check_extents(const Packer *packer, const Extents *extents)
{
    const cJSON *wanted = packer->param->extents ? packer->param->extents->child : NULL;
    for (int axis = 0; wanted && axis < extents->rank; axis++, wanted = wanted->next)
        if (cJSON_IsNumber(wanted) && wanted->valueint != extents->shape[axis])
            return refuse(packer, "must have an extent of %d on axis %d, but has %" PRId64, wanted->valueint,
                          axis, extents->shape[axis]);
    return NULL;
}

static CoopError *check_array(const Packer *packer, const Extents *extents)
{
    const Param *param = packer->param;
    const CoopArgument *array = packer->argument;
    const char *dtype = array->dtype ? array->dtype : "no dtype";
    if (extents->count < 0 || extents->rank < 0 || extents->item_size <= 0)
        return refuse(packer, "needs a shape, and a number's dtype or an item_size");
    if (!array->data && extents->count > 0)
        return refuse(packer, "got an array that has no memory");
    if (!param->takes_any_dtype && strcmp(dtype, param->info.dtype) != 0)
        return refuse(packer, "takes an array of %s, but got one of %s", param->info.dtype, dtype);
    if (param->rank >= 0 && extents->rank != param->rank)
        return refuse(packer, "takes an array of %d axes, but got one of %d", param->rank, extents->rank);
    if (param->info.written && array->is_read_only)
        return refuse(packer, "may be written, but got a read-only array");
    if (!has_layout(extents, param->layout))
        return refuse(packer, "takes a contiguous array%s, but got one with other strides",
                      param->layout == 'F' ? " in column-major order" : "");
    /* All of these bytes are overwritten, and a gap's may be another array's. */
    bool is_replaced = param->info.state || (param->info.written && array->kind == COOP_ARGUMENT_HOST_ARRAY);
    if (is_replaced && argument_span(array).size > (size_t)(extents->count * extents->item_size))
        return refuse(packer, "is %s, so its array may have no gaps",
                      param->info.state ? "zeroed" : "copied back to the host");
    return check_extents(packer, extents);
}

static CoopError *put_strides(Packer *packer, const Extents *extents)
{
    Slot *strides = packer->slot;
    int64_t dense = extents->item_size;
    for (int axis = extents->rank; axis-- > 0; dense *= extents->shape[axis]) {
        int64_t stride = extents->strides ? extents->strides[axis] : dense;
        if (stride % packer->param->stride_unit != 0 && extents->shape[axis] > 1)
            return refuse(packer, "takes strides that are multiples of %" PRId64 " bytes, but got %" PRId64,
                          packer->param->stride_unit, stride);
        strides[axis].integer = stride / packer->param->stride_unit;
        next_slot(packer);
    }
    return NULL;
}

static CoopError *put_array(Packer *packer)
{
    const Param *param = packer->param;
    Extents extents = extents_of(packer->argument);
    CoopError *error = check_array(packer, &extents);
    if (!error && param->part_count == 0)
        next_slot(packer)->address = packer->argument->data;
    for (const Part *part = param->parts; !error && part < param->parts + param->part_count; part++) {
        if (*part == PART_STRIDES)
            error = put_strides(packer, &extents);
        else if (*part == PART_SHAPE)
            for (int axis = 0; axis < extents.rank; axis++)
                next_slot(packer)->integer = extents.shape[axis];
        else if (*part == PART_DATA)
            next_slot(packer)->address = packer->argument->data;
        else
            next_slot(packer)->integer = *part == PART_COUNT       ? extents.count
                                         : *part == PART_ITEM_SIZE ? extents.item_size
                                                                   : 0;
    }
    return error;
}

/* A struct is passed as the bytes of a host array. */
static CoopError *put_bytes(Packer *packer)
{
    const Param *param = packer->param;
    Extents extents = extents_of(packer->argument);
    if (packer->argument->kind != COOP_ARGUMENT_HOST_ARRAY || param->number)
        return refuse(packer, "takes a value, but got an array");
    if (!packer->argument->data || extents.count * extents.item_size != param->info.size ||
        !has_layout(&extents, 'C'))
        return refuse(packer, "takes %" PRId64 " contiguous bytes, but got %" PRId64, param->info.size,
                      extents.count * extents.item_size);
    next_slot(packer);
    packer->pointer[-1] = packer->argument->data;
    return NULL;
}

/* A struct takes a number only if that states a dtype of its size. Where nothing is known of a parameter but
 * its size, so does a number that states none, which keeps its kind. */
static const Number *number_for(const Param *param, const CoopArgument *argument)
{
    if (param->number)
        return param->number;
    bool is_real = argument->kind == COOP_ARGUMENT_REAL;
    if (param->info.pointer)
        return is_real || param->part_count ? NULL : number_sized(NUMBER_UNSIGNED, sizeof(void *));
    const Number *stated = number_named(argument->dtype);
    if (stated)
        return stated->size == param->info.size ? stated : NULL;
    return *param->info.dtype
               ? NULL
               : number_sized(is_real ? NUMBER_FLOAT : NUMBER_UNSIGNED, (size_t)param->info.size);
}

static CoopError *refuse_number(const Packer *packer, const Number *number, const char *fault)
{
    const CoopArgument *given = packer->argument;
    char shown[64];
    if (given->kind == COOP_ARGUMENT_REAL)
        snprintf(shown, sizeof shown, given->imaginary != 0 ? "%.17g%+gj" : "%.17g", given->real,
                 given->imaginary);
    else
        snprintf(shown, sizeof shown, given->kind == COOP_ARGUMENT_UNSIGNED ? "%" PRIu64 : "%" PRId64,
                 given->integer);
    if (number)
        return refuse(packer, "takes %s, but got %s, %s", number->dtype, shown, fault);
    if (packer->param->info.pointer)
        return refuse(packer, "takes an array, but got %s", shown);
    return refuse(packer,
                  "takes %" PRId64 " bytes, and %s does not say what they are; give it a dtype of that size",
                  packer->param->info.size, shown);
}

static CoopError *put_number(Packer *packer)
{
    const Number *number = number_for(packer->param, packer->argument);
    Slot *slot = next_slot(packer);
    *slot = (Slot){0};
    const char *fault = number ? number_convert(packer->argument, number, slot) : NULL;
    if (!number || fault)
        return refuse_number(packer, number, fault);
    if (packer->param->part_count) /* the halves of a complex number */
        memcpy(next_slot(packer), slot->bytes + number->size / 2, number->size / 2);
    return NULL;
}

static CoopError *put_argument(Packer *packer)
{
    const CoopKernelParamInfo *param = &packer->param->info;
    CoopArgumentKind kind = packer->argument->kind;
    if (kind < COOP_ARGUMENT_INTEGER || kind > COOP_ARGUMENT_HOST_ARRAY)
        return refuse(packer, "has no kind");
    if (!argument_is_array(packer->argument))
        return put_number(packer);
    bool may_be_pointer = !*param->dtype && param->size == sizeof(void *) && kind == COOP_ARGUMENT_ARRAY;
    return param->pointer || may_be_pointer ? put_array(packer) : put_bytes(packer);
}

CoopError *pack_arguments(const Signature *signature, const CoopArgument *arguments, int count, Slot *slots,
                          void **pointers)
{
    if (count != signature->info.param_count)
        return error_launch("%s takes %d arguments, but got %d", signature->info.name,
                            signature->info.param_count, count);
    Packer packer = {signature, .slot = slots, .pointer = pointers};
    CoopError *error = NULL;
    for (; !error && packer.place < count; packer.place++) {
        packer.param = &signature->params[packer.place];
        packer.argument = &arguments[packer.place];
        error = packer.param->is_dropped ? NULL : put_argument(&packer);
    }
    return error;
}
