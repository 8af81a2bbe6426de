/* An option's value: read from a request, written back, and hashed. */
#include "server/primitives/primitive.h"

#include <stdio.h>

enum { MAX_CHOICES = 32 };

Value option_default(const Option *option)
{
    Value value = {.number = option->fallback};
    if (option->fallback_dtype)
        value.dtype = dtype_named(option->fallback_dtype);
    return value;
}

bool option_is_default(const Option *option, const Value *value)
{
    Value fallback = option_default(option);
    return !option->required && value->number == fallback.number && !value->function.text[0] &&
           dtype_equal(&value->dtype, &fallback.dtype);
}

const Choice *option_choice(const Option *option, const Value *value)
{
    return option->choices && !value->function.text[0] ? &option->choices[value->number] : NULL;
}

static bool read_choice(const CoopFields *fields, const Option *option, Value *value)
{
    const char *names[MAX_CHOICES + 2] = {0};
    int count = 0;
    for (; count < MAX_CHOICES && option->choices[count].name; count++)
        names[count] = option->choices[count].name;
    if (coop_fields_choice(fields, option->name, names, &value->number))
        return true;
    if (option->kind != OPTION_CHOICE)
        names[count] = "or {\"symbol\": \"my_function\"}";
    return coop_fields_refuse_choice(fields, option->name, coop_json_member(fields->object, option->name),
                                     names);
}

static bool read_function(const CoopFields *parent, const Option *option, Value *value)
{
    static const char *const known[] = {"symbol", "state", NULL};
    char pointer[64];
    snprintf(pointer, sizeof pointer, "%s/%s", parent->pointer, option->name);
    CoopFields fields = {coop_json_member(parent->object, option->name), pointer, parent->problem};
    if (!cJSON_IsObject(fields.object))
        return read_choice(parent, option, value);
    return coop_fields_check(&fields, known) && coop_fields_require(&fields, "symbol", "\"my_function\"") &&
           symbol_read(&fields, &value->function) && coop_fields_bool(&fields, "state", &value->has_state);
}

static bool read_flag(const CoopFields *fields, const Option *option, Value *value)
{
    bool flag = value->number;
    bool read = coop_fields_bool(fields, option->name, &flag);
    value->number = flag;
    return read;
}

static bool read_number(const CoopFields *fields, const Option *option, Value *value)
{
    int64_t number = value->number;
    bool read = coop_fields_integer(fields, option->name, option->lowest, option->highest, &number);
    value->number = (int)number;
    return read;
}

static bool require(const CoopFields *fields, const Option *option)
{
    char example[64];
    if (option->choices)
        snprintf(example, sizeof example, "\"%s\"", option->choices[0].name);
    else if (option->kind == OPTION_DTYPE)
        snprintf(example, sizeof example, "\"float32\"");
    else
        snprintf(example, sizeof example, "a number from %d to %d", option->lowest, option->highest);
    return coop_fields_require(fields, option->name, example);
}

bool option_read(const CoopFields *fields, const Option *option, Value *value)
{
    *value = option_default(option);
    if (option->required && !require(fields, option))
        return false;
    switch (option->kind) {
    case OPTION_CHOICE:
        return read_choice(fields, option, value);
    case OPTION_FLAG:
        return read_flag(fields, option, value);
    case OPTION_NUMBER:
        return read_number(fields, option, value);
    case OPTION_DTYPE:
        return dtype_read(fields, option->name, option->dtypes, &value->dtype);
    default:
        return read_function(fields, option, value);
    }
}

static void describe_function(const Value *value, CoopJsonWriter *json, cJSON *object)
{
    coop_json_string(json, object, "symbol", value->function.text);
    if (value->has_state)
        coop_json_bool(json, object, "state", true);
}

void option_describe(const Option *option, const Value *value, CoopJsonWriter *json, cJSON *parent,
                     const char *name)
{
    if (value->function.text[0])
        describe_function(value, json, coop_json_object(json, parent, name));
    else if (option->choices)
        coop_json_string(json, parent, name, option->choices[value->number].name);
    else if (option->kind == OPTION_FLAG)
        coop_json_bool(json, parent, name, value->number);
    else if (option->kind == OPTION_NUMBER)
        coop_json_number(json, parent, name, value->number);
    else if (value->dtype.name)
        dtype_describe(&value->dtype, json, parent, name);
}

void option_hash(const Option *option, const Value *value, CoopHasher *hasher)
{
    coop_hasher_text(hasher, option->name);
    if (value->function.text[0]) {
        coop_hasher_text(hasher, value->has_state ? "symbol with state" : "symbol");
        coop_hasher_text(hasher, value->function.text);
    } else if (option->choices) {
        coop_hasher_text(hasher, option->choices[value->number].name);
    } else if (option->kind == OPTION_DTYPE) {
        dtype_hash(&value->dtype, hasher);
    } else {
        coop_hasher_number(hasher, value->number);
    }
}
