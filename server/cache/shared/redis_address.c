#include "server/cache/shared/redis_address.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { DEFAULT_PORT = 6379 };

bool redis_address_parse(const char *text, RedisAddress *address)
{
    const char *colon = strrchr(text, ':');
    if (colon && strchr(colon, ']'))
        colon = NULL;
    char *end = "";
    long port = colon ? strtol(colon + 1, &end, 10) : DEFAULT_PORT;
    size_t length = colon ? (size_t)(colon - text) : strlen(text);
    if (length >= 2 && text[0] == '[' && text[length - 1] == ']') {
        text++;
        length -= 2;
    }
    if (*end || port < 1 || port > UINT16_MAX || length >= sizeof address->host)
        return false;
    *address = (RedisAddress){.port = (int)port};
    memcpy(address->host, text, length);
    return true;
}

bool redis_address_equal(const RedisAddress *a, const RedisAddress *b)
{
    return a->port == b->port && strcmp(a->host, b->host) == 0;
}

bool redis_fail(CoopProblem *problem, const RedisAddress *address, const char *format, ...)
{
    char why[sizeof problem->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, sizeof why, format, arguments);
    va_end(arguments);
    return coop_fail(problem, COOP_CODE_INTERNAL, "%s:%d: %s", address->host, address->port, why);
}
