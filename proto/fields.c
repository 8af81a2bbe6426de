#include "proto/fields.h"

#include "proto/space.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_WORD = 48 };

/* ASCII only: a host program's locale must not change what a request means. */
static char fold(char c)
{
    return c == '-' ? '_' : c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

bool coop_word_equal(const char *typed, const char *word)
{
    for (typed += strspn(typed, COOP_SPACE); *word; typed++, word++)
        if (fold(*typed) != fold(*word))
            return false;
    return coop_is_blank(typed);
}

int coop_word_index(const char *typed, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (coop_word_equal(typed, words[i]))
            return i;
    return -1;
}

static size_t edit_distance(const char *typed, size_t length, const char *word)
{
    size_t row[LONGEST_WORD + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *word; word++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (fold(typed[i - 1]) != fold(*word));
            size_t shifted = (row[i] < row[i - 1] ? row[i] : row[i - 1]) + 1;
            diagonal = row[i];
            row[i] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[length];
}

const char *coop_word_nearest(const char *typed, const char *const *words)
{
    size_t length = strlen(typed);
    if (length > LONGEST_WORD)
        return NULL;
    const char *nearest = NULL;
    size_t best = length / 3 + 2;
    for (; *words; words++) {
        size_t distance = edit_distance(typed, length, *words);
        /* "items" for "items_per_thread", "architecture" for "arch". */
        if (distance > 2 && length >= 3 && strlen(*words) >= 3 &&
            (strcasestr(*words, typed) || strcasestr(typed, *words)))
            distance = 2;
        if (distance < best) {
            best = distance;
            nearest = *words;
        }
    }
    return nearest;
}

CoopShown coop_value_show(const cJSON *value)
{
    CoopShown shown;
    if (cJSON_IsString(value))
        snprintf(shown.text, sizeof shown.text, "\"%.64s%s\"", value->valuestring,
                 strlen(value->valuestring) > 64 ? "..." : "");
    else if (cJSON_IsNumber(value))
        snprintf(shown.text, sizeof shown.text, "%.15g", value->valuedouble);
    else
        snprintf(shown.text, sizeof shown.text, "%s",
                 cJSON_IsArray(value)    ? "a list"
                 : cJSON_IsObject(value) ? "an object"
                 : cJSON_IsTrue(value)   ? "true"
                 : cJSON_IsFalse(value)  ? "false"
                                         : "null");
    return shown;
}

/* "did you mean ...? use one of a, b, c" */
static void advise(CoopBytes *advice, const char *typed, const char *const *words)
{
    const char *nearest = typed ? coop_word_nearest(typed, words) : NULL;
    if (nearest)
        coop_bytes_printf(advice, "did you mean \"%s\"? ", nearest);
    for (size_t i = 0; words[i]; i++)
        coop_bytes_printf(advice, "%s%s", i ? ", " : "use one of ", words[i]);
}

static bool is_listed(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

bool coop_fields_check(const CoopFields *fields, const char *const *known)
{
    if (!cJSON_IsObject(fields->object)) {
        coop_fail(fields->problem, COOP_CODE_INVALID_VALUE, "%s must be a JSON object, got %s",
                  fields->pointer[0] ? fields->pointer : "the request", coop_value_show(fields->object).text);
        snprintf(fields->problem->field, sizeof fields->problem->field, "%s", fields->pointer);
        return false;
    }
    /* Each member is known and new, or ends the loop, so the work is bounded by the length of `known`. */
    for (const cJSON *member = fields->object->child; member; member = member->next) {
        if (!is_listed(member->string, known)) {
            AUTO_BYTES CoopBytes advice = {0};
            advise(&advice, member->string, known);
            return coop_fail_field(fields->problem, COOP_CODE_UNKNOWN_FIELD, fields->pointer, member->string,
                                   "unknown field; %s", coop_bytes_text(&advice));
        }
        if (cJSON_GetObjectItemCaseSensitive(fields->object, member->string) != member)
            return coop_fail_field(fields->problem, COOP_CODE_DUPLICATE_FIELD, fields->pointer,
                                   member->string, "given twice; keep one");
    }
    return true;
}

bool coop_fields_require(const CoopFields *fields, const char *name, const char *example)
{
    if (!coop_json_member(fields->object, name))
        return coop_fail_field(fields->problem, COOP_CODE_MISSING_FIELD, fields->pointer, name,
                               "required, for example %s", example);
    return true;
}

bool coop_value_integer(const cJSON *value, int64_t *integer)
{
    /* Past 2^53 a double no longer tells neighbouring integers apart. */
    static const double exact = 9007199254740992.0;
    if (cJSON_IsNumber(value)) {
        double number = value->valuedouble;
        if (!(number > -exact && number < exact) || number != (double)(int64_t)number)
            return false;
        *integer = (int64_t)number;
        return true;
    }
    if (!cJSON_IsString(value))
        return false;
    char *end = NULL;
    long long number = strtoll(value->valuestring, &end, 10);
    if (end == value->valuestring || number == INT64_MAX || number == INT64_MIN)
        return false;
    /* "128.0" is 128, but "1.000" may be a thousand. */
    if (end[0] == '.' && strspn(end + 1, "0") < 3)
        end += 1 + strspn(end + 1, "0");
    if (!coop_is_blank(end))
        return false;
    *integer = number;
    return true;
}

bool coop_fields_integer(const CoopFields *fields, const char *name, int64_t lowest, int64_t highest,
                         int64_t *value)
{
    const cJSON *member = coop_json_member(fields->object, name);
    if (!member)
        return true;
    int64_t integer = 0;
    if (!coop_value_integer(member, &integer) || integer < lowest || integer > highest)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, name,
                               "must be a whole number from %lld to %lld, got %s", (long long)lowest,
                               (long long)highest, coop_value_show(member).text);
    *value = integer;
    return true;
}

bool coop_fields_bool(const CoopFields *fields, const char *name, bool *value)
{
    static const char *const words[] = {"false", "true", NULL};
    const cJSON *member = coop_json_member(fields->object, name);
    if (!member)
        return true;
    int64_t truth = cJSON_IsBool(member)     ? cJSON_IsTrue(member)
                    : cJSON_IsString(member) ? coop_word_index(member->valuestring, words)
                                             : -1;
    if (truth < 0)
        coop_value_integer(member, &truth);
    if (truth != 0 && truth != 1)
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, name,
                               "must be true or false, got %s", coop_value_show(member).text);
    *value = truth;
    return true;
}

bool coop_fields_string(const CoopFields *fields, const char *name, const char **value)
{
    const cJSON *member = coop_json_member(fields->object, name);
    if (!member)
        return true;
    if (!cJSON_IsString(member))
        return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, name,
                               "must be a string, got %s", coop_value_show(member).text);
    *value = member->valuestring;
    return true;
}

bool coop_fields_refuse_choice(const CoopFields *fields, const char *name, const cJSON *given,
                               const char *const *choices)
{
    AUTO_BYTES CoopBytes advice = {0};
    advise(&advice, cJSON_GetStringValue(given), choices);
    return coop_fail_field(fields->problem, COOP_CODE_INVALID_VALUE, fields->pointer, name, "got %s; %s",
                           coop_value_show(given).text, coop_bytes_text(&advice));
}

bool coop_fields_choice(const CoopFields *fields, const char *name, const char *const *choices, int *index)
{
    const cJSON *member = coop_json_member(fields->object, name);
    if (!member)
        return true;
    int found = cJSON_IsString(member) ? coop_word_index(member->valuestring, choices) : -1;
    if (found < 0)
        return coop_fields_refuse_choice(fields, name, member, choices);
    *index = found;
    return true;
}
