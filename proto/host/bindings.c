#include "proto/host/bindings.h"

#include <dlfcn.h>
#include <string.h>

bool coop_bind(void *library, const char *symbol, void *function)
{
    void *address = library ? dlsym(library, symbol) : NULL;
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

bool coop_bind_all(void *library, const CoopBinding *bindings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!coop_bind(library, bindings[i].symbol, bindings[i].function))
            return false;
    return true;
}
