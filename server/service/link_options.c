#include "server/service/link_options.h"

#include <inttypes.h>
#include <string.h>

#include "server/primitives/symbol.h"

static bool read_standard(const CoopFields *fields, unsigned *standard)
{
    static const char *const words[] = {"c++17", "c++20", NULL};
    const cJSON *value = coop_json_member(fields->object, "std");
    int index = cJSON_IsString(value) ? coop_word_index(value->valuestring, words) : -1;
    int64_t year = !value || index == 0 ? 17 : index == 1 ? 20 : 0;
    if (!year)
        coop_value_integer(value, &year);
    *standard = (unsigned)year;
    if (year == 17 || year == 20)
        return true;
    return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "std",
                           "must be 17 or 20, got %s", coop_value_show(value).text);
}

static bool is_one_line(const char *text)
{
    return strlen(text) <= LINK_LONGEST_LINE && !strpbrk(text, "\n\r\\");
}

static bool add_define(const CoopFields *fields, const cJSON *define, CoopBytes *preamble)
{
    const char *name = define->string;
    if (!symbol_is_identifier(name) || strlen(name) > LINK_LONGEST_LINE)
        return coop_fail_field(
            fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "defines", "%s is not a C identifier",
            coop_value_show(&(cJSON){.type = cJSON_String, .valuestring = define->string}).text);
    int64_t number = cJSON_IsTrue(define);
    if (cJSON_IsString(define) && is_one_line(define->valuestring))
        coop_bytes_printf(preamble, "#define %s %s\n", name, define->valuestring);
    else if (cJSON_IsBool(define) || (cJSON_IsNumber(define) && coop_value_integer(define, &number)))
        coop_bytes_printf(preamble, "#define %s %" PRId64 "\n", name, number);
    else
        return coop_fail_field(
            fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "defines",
            "%.64s must be an integer, a boolean, or one line of up to %d bytes with no backslash, got %s",
            name, LINK_LONGEST_LINE, coop_value_show(define).text);
    return true;
}

/* They become source, so that no flag of the compiler's holds a client's text. */
static bool read_defines(const CoopFields *fields, CoopBytes *preamble)
{
    const cJSON *defines = coop_json_member(fields->object, "defines");
    if (!defines)
        return true;
    if (!cJSON_IsObject(defines) || cJSON_GetArraySize(defines) > LINK_MAX_DEFINES)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "defines",
                               "must be an object of up to %d macros, such as {\"N\": 4}", LINK_MAX_DEFINES);
    for (const cJSON *define = defines->child; define; define = define->next)
        if (!add_define(fields, define, preamble))
            return false;
    if (defines->child)
        coop_bytes_puts(preamble, "#line 1\n");
    return true;
}

static bool read_expressions(const CoopFields *fields, CoopBytes *expressions)
{
    const cJSON *list = coop_json_member(fields->object, "name_expressions");
    if (!list)
        return true;
    bool valid = cJSON_IsArray(list) && cJSON_GetArraySize(list) <= LINK_MAX_EXPRESSIONS;
    for (const cJSON *item = list->child; valid && item; item = item->next) {
        valid = cJSON_IsString(item) && item->valuestring[0] && is_one_line(item->valuestring);
        if (valid)
            coop_bytes_printf(expressions, "%s\n", item->valuestring);
    }
    if (!valid)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, "name_expressions",
                               "must be a list of up to %d names, each one line, such as [\"scale<3>\"]",
                               LINK_MAX_EXPRESSIONS);
    return true;
}

/* fast_math only changes the defaults of the other three. */
static bool read_numerics(const CoopFields *fields, LinkOptions *options)
{
    if (!coop_fields_bool(fields, "fast_math", &options->fast_math))
        return false;
    options->ftz = options->fast_math;
    options->prec_div = options->prec_sqrt = !options->fast_math;
    return coop_fields_bool(fields, "ftz", &options->ftz) &&
           coop_fields_bool(fields, "prec_div", &options->prec_div) &&
           coop_fields_bool(fields, "prec_sqrt", &options->prec_sqrt) &&
           coop_fields_bool(fields, "fma", &options->fma);
}

/* By name, and only what is not the default, so that a later option leaves earlier digests alone. */
static void hash_choices(const LinkChoices *choices, CoopHasher *hasher)
{
    const LinkOptions *options = &choices->options;
    const struct {
        const char *name;
        int64_t change;
    } changes[] = {
        {"ftz", options->ftz},
        {"prec_div", !options->prec_div},
        {"prec_sqrt", !options->prec_sqrt},
        {"fma", !options->fma},
        {"debug", options->debug},
        {"max_registers", options->max_registers},
        {"std", options->std == 17 ? 0 : options->std},
        {"fast_math", options->fast_math},
        {"default_device", options->default_device},
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (changes[i].change) {
            coop_hasher_text(hasher, changes[i].name);
            coop_hasher_number(hasher, changes[i].change);
        }
    }
    if (choices->expressions.size) {
        coop_hasher_text(hasher, "name_expressions");
        coop_hasher_bytes(hasher, choices->expressions.data, choices->expressions.size);
    }
}

bool link_options_parse(const CoopFields *request, LinkChoices *choices, CoopHasher *hasher)
{
    static const char *const known[] = {"ftz",
                                        "prec_div",
                                        "prec_sqrt",
                                        "fma",
                                        "debug",
                                        "max_registers",
                                        "std",
                                        "fast_math",
                                        "default_device",
                                        "defines",
                                        "name_expressions",
                                        NULL};
    LinkOptions *options = &choices->options;
    *options = (LinkOptions){.prec_div = true, .prec_sqrt = true, .fma = true, .std = 17};
    CoopFields fields = {coop_json_member(request->object, "options"), "/options", request->problem};
    if (!fields.object)
        return true;
    int64_t registers = 0;
    if (!(coop_fields_check(&fields, known) && read_numerics(&fields, options) &&
          coop_fields_bool(&fields, "debug", &options->debug) &&
          coop_fields_bool(&fields, "default_device", &options->default_device) &&
          coop_fields_integer(&fields, "max_registers", 16, 255, &registers) &&
          read_standard(&fields, &options->std) && read_defines(&fields, &choices->preamble) &&
          read_expressions(&fields, &choices->expressions)))
        return false;
    if (choices->preamble.failed || choices->expressions.failed)
        return coop_fail_memory(request->problem);
    options->max_registers = (unsigned)registers;
    hash_choices(choices, hasher);
    return true;
}

void link_options_clear(LinkChoices *choices)
{
    coop_bytes_clear(&choices->preamble);
    coop_bytes_clear(&choices->expressions);
}
