#include "server/service/link_inputs.h"

#include "proto/utf8.h"
#include "server/compiler/message.h"

#include <stdio.h>
#include <string.h>

static const char *const type_names[] = {"cuda", "header", "ptx", "ltoir", NULL};

typedef struct Reading {
    LinkInputs *inputs;
    CoopHasher hasher;
    const char *names[LINK_MAX_INPUTS];
    const char *path; /* of the input being read, or NULL */
} Reading;

void link_message_add(CoopBytes *message, InputType type, const char *name, const char *path,
                      const void *data, size_t size)
{
    message_put(message, &type, sizeof type);
    message_put_text(message, name);
    message_put_text(message, path ? path : name);
    message_put(message, data, size);
}

static bool can_be_quoted(const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        if (*c < ' ' || *c == 0x7F || *c == '"' || *c == '\\')
            return false;
    return true;
}

/* A name is a label for messages and #include lines, but the compilers also write it into PTX. */
static const char *name_fault(const Reading *reading, const char *name)
{
    if (!name[0] || strlen(name) > LINK_LONGEST_NAME)
        return "must have 1 to 255 bytes";
    if (!can_be_quoted(name))
        return "cannot hold a control character, a quote or a backslash";
    if (name[0] == '-' || name[0] == '@')
        return "cannot begin with - or @; put ./ before it";
    if (strcmp(name, BUNDLE_HEADER_NAME) == 0)
        return "is the name of the primitives' header; choose another";
    for (unsigned i = 0; i < reading->inputs->count; i++)
        if (strcmp(reading->names[i], name) == 0)
            return "is the name of an earlier input; choose another";
    return NULL;
}

static bool read_name(const CoopFields *fields, const Reading *reading, const char **name)
{
    if (!coop_fields_require(fields, "name", "\"kernel.cu\"") || !coop_fields_string(fields, "name", name))
        return false;
    const char *fault = name_fault(reading, *name);
    if (fault)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "name", "%s %s",
                               coop_value_show(coop_json_member(fields->object, "name")).text, fault);
    return true;
}

/* NULL where it says no more than the name. Its last parts can become a header's name. */
static bool read_path(const CoopFields *fields, InputType type, const char *name, const char **path)
{
    *path = NULL;
    if (!coop_fields_string(fields, "path", path))
        return false;
    if (!*path)
        return true;
    if (type != INPUT_CUDA && type != INPUT_HEADER)
        return coop_fail_field(fields->problem, COOP_CODE_INAPPLICABLE_FIELD, fields->pointer, "path",
                               "only cuda and header inputs have one");
    if (!**path || strlen(*path) > LINK_LONGEST_PATH || !can_be_quoted(*path))
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "path",
                               "must have 1 to %d bytes, and no control character, quote or backslash",
                               LINK_LONGEST_PATH);
    if (strcmp(*path, name) == 0)
        *path = NULL;
    return true;
}

/* Text has `text`, and LTO-IR has `data`. */
static bool read_content(const CoopFields *fields, InputType type, const char **content)
{
    const char *wanted = type == INPUT_LTOIR ? "data" : "text";
    const char *other = type == INPUT_LTOIR ? "text" : "data";
    if (coop_json_member(fields->object, other))
        return coop_fail_field(fields->problem, COOP_CODE_INAPPLICABLE_FIELD, fields->pointer, other,
                               "an input of type %s has \"%s\" instead", type_names[type], wanted);
    return coop_fields_require(fields, wanted,
                               type == INPUT_LTOIR ? "the LTO-IR in base64" : "the file's contents") &&
           coop_fields_string(fields, wanted, content);
}

static bool includes_other_headers(const char *text)
{
    while ((text = strstr(text, "include"))) {
        text += strlen("include");
        text += strspn(text, " \t");
        if (!coop_starts_with(text, "<" BUNDLE_HEADER_NAME ">") &&
            !coop_starts_with(text, "\"" BUNDLE_HEADER_NAME "\""))
            return true;
    }
    return false;
}

static void add_input(Reading *reading, InputType type, const char *name, const char *data, size_t size)
{
    LinkInputs *inputs = reading->inputs;
    link_message_add(&inputs->message, type, name, reading->path, data, size);
    coop_hasher_text(&reading->hasher, type_names[type]);
    coop_hasher_text(&reading->hasher, name);
    coop_hasher_bytes(&reading->hasher, data, size);
    if (reading->path) {
        coop_hasher_text(&reading->hasher, "path");
        coop_hasher_text(&reading->hasher, reading->path);
    }
    if (type != INPUT_HEADER && !inputs->first_name[0])
        snprintf(inputs->first_name, sizeof inputs->first_name, "%s", name);
    inputs->has_source |= type == INPUT_CUDA;
    inputs->has_ptx |= type == INPUT_PTX;
    inputs->has_ltoir |= type == INPUT_CUDA || type == INPUT_LTOIR;
    inputs->with_headers |= (type == INPUT_CUDA || type == INPUT_HEADER) && includes_other_headers(data);
    reading->names[inputs->count++] = name;
}

static bool add_text(Reading *reading, InputType type, const char *name, const char *text)
{
    const CoopBytes *preamble = &reading->inputs->choices.preamble;
    if (type != INPUT_CUDA || preamble->size == 0) {
        add_input(reading, type, name, text, strlen(text));
        return true;
    }
    AUTO_FREE char *source = coop_format("%s%s", coop_bytes_text(preamble), text);
    if (source)
        add_input(reading, type, name, source, strlen(source));
    return source != NULL;
}

static bool read_input(const CoopFields *fields, Reading *reading)
{
    static const char *const known[] = {"name", "path", "type", "text", "data", NULL};
    const char *name = NULL;
    const char *content = "";
    int type = 0;
    if (!coop_fields_check(fields, known) || !read_name(fields, reading, &name) ||
        !coop_fields_require(fields, "type", "\"cuda\"") ||
        !coop_fields_choice(fields, "type", type_names, &type) ||
        !read_content(fields, (InputType)type, &content) ||
        !read_path(fields, (InputType)type, name, &reading->path))
        return false;
    if (type != INPUT_LTOIR) {
        content += coop_utf8_mark_size(content, strlen(content));
        if (!add_text(reading, (InputType)type, name, content))
            return coop_fail_memory(fields->problem);
        return true;
    }
    AUTO_BYTES CoopBytes data = {0};
    if (!coop_base64_decode(content, &data) || data.size == 0)
        return data.failed ? coop_fail_memory(fields->problem)
                           : coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer,
                                             "data", "must be LTO-IR in base64");
    add_input(reading, INPUT_LTOIR, name, data.data, data.size);
    return true;
}

bool link_inputs_parse(const CoopFields *request, LinkInputs *inputs)
{
    static const char example[] = "[{\"name\": \"kernel.cu\", \"type\": \"cuda\", \"text\": \"...\"}]";
    Reading reading = {.inputs = inputs, .hasher = coop_hasher_start("coopd link inputs 1")};
    if (!link_options_parse(request, &inputs->choices, &reading.hasher) ||
        !coop_fields_require(request, "inputs", example))
        return false;
    const cJSON *list = coop_json_member(request->object, "inputs");
    if (cJSON_IsArray(list) && cJSON_GetArraySize(list) > LINK_MAX_INPUTS)
        return coop_fail_field(request->problem, COOP_CODE_LIMIT_EXCEEDED, "", "inputs", "at most %d, got %d",
                               LINK_MAX_INPUTS, cJSON_GetArraySize(list));
    for (const cJSON *input = cJSON_IsArray(list) ? list->child : NULL; input; input = input->next) {
        char pointer[32];
        snprintf(pointer, sizeof pointer, "/inputs/%u", inputs->count);
        if (!read_input(&(CoopFields){input, pointer, request->problem}, &reading))
            return false;
    }
    if (!inputs->has_ptx && !inputs->has_ltoir)
        return coop_fail_field(request->problem, COOP_CODE_INVALID_VALUE, "", "inputs",
                               "must be a list with at least one cuda, ptx or ltoir input, for example %s",
                               example);
    if (inputs->choices.expressions.size && !inputs->has_source)
        return coop_fail_field(request->problem, COOP_CODE_INAPPLICABLE_FIELD, "/options", "name_expressions",
                               "are looked up in the first cuda input, and there is none");
    inputs->digest = coop_hasher_finish(&reading.hasher);
    if (inputs->message.failed)
        return coop_fail_memory(request->problem);
    return true;
}

void link_inputs_clear(LinkInputs *inputs)
{
    link_options_clear(&inputs->choices);
    coop_bytes_clear(&inputs->message);
}
