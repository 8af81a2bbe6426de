#include "client/lib/error.h"

#include "proto/bytes.h"
#include "proto/utf8.h"

#include <locale.h>
#include <string.h>

static CoopError no_memory = {COOP_ERROR_MEMORY, "out of memory", "out_of_memory", "", ""};

CoopError *error_memory(void)
{
    return &no_memory;
}

static const char *keep(char **next, const char *text)
{
    char *kept = *next;
    *next = stpcpy(kept, text ? text : "") + 1;
    coop_utf8_repair(kept);
    return kept;
}

/* The strings follow the struct in one allocation. */
CoopError *error_copy(const CoopError *error)
{
    const char *texts[] = {error->message, error->code, error->field, error->log};
    size_t size = sizeof *error;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += (texts[i] ? strlen(texts[i]) : 0) + 1;
    CoopError *copy = malloc(size);
    if (!copy)
        return &no_memory;
    char *next = (char *)(copy + 1);
    copy->status = error->status;
    copy->message = keep(&next, error->message);
    copy->code = keep(&next, error->code);
    copy->field = keep(&next, error->field);
    copy->log = keep(&next, error->log);
    return copy;
}

CoopError *error_new(CoopStatus status, const char *code, const char *format, ...)
{
    AUTO_BYTES CoopBytes message = {0};
    va_list arguments;
    va_start(arguments, format);
    coop_bytes_vprintf(&message, format, arguments);
    va_end(arguments);
    return message.failed ? &no_memory
                          : error_copy(&(CoopError){.status = status, .message = message.data, .code = code});
}

CoopError *error_from_problem(const CoopProblem *problem)
{
    if (problem->code == COOP_CODE_OUT_OF_MEMORY)
        return &no_memory;
    return error_copy(&(CoopError){COOP_ERROR_REQUEST, problem->detail, coop_code_name(problem->code),
                                   problem->field, problem->log});
}

const char *error_reason(int number)
{
    /* Untranslated, whatever locale the program has set. glibc's "C" locale is static, and needs no freeing.
     */
    return strerror_l(number, newlocale(LC_ALL_MASK, "C", NULL));
}

CoopStatus error_deliver(CoopError *error, CoopError **out)
{
    CoopStatus status = error ? error->status : COOP_OK;
    if (error && out)
        *out = error;
    else
        coop_error_free(error);
    return status;
}

void error_release(CoopError **error)
{
    coop_error_free(TAKE(*error));
}

void coop_error_free(CoopError *error)
{
    if (error != &no_memory)
        free(error);
}
