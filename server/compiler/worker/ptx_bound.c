#include "server/compiler/worker/ptx_bound.h"

#include "server/compiler/worker/ptx_functions.h"

static bool states_bounds(const PtxFunction *kernel)
{
    static const char *const directives[] = {"\n.maxnreg ", "\n.maxntid ", "\n.reqntid "};
    for (size_t i = 0; i < COUNT_OF(directives); i++)
        if (ptx_after(kernel->name, kernel->body, directives[i]))
            return true;
    return false;
}

void ptx_bound(const char *ptx, unsigned registers, CoopBytes *bounded)
{
    PtxFunction function;
    for (const char *rest = ptx; ptx_next_function(&rest, &function);) {
        if (!function.is_kernel || states_bounds(&function))
            continue;
        coop_bytes_append(bounded, ptx, (size_t)(function.body - ptx));
        coop_bytes_printf(bounded, ".maxnreg %u\n", registers);
        ptx = function.body;
    }
    coop_bytes_puts(bounded, ptx);
}

static unsigned long threads_of(PtxShape shape)
{
    return shape.x * shape.y * shape.z;
}

static bool allows_primitives(const PtxFunction *kernel, CoopBytes *log)
{
    PtxShape bound;
    bool is_exact = ptx_find_shape(kernel->name, kernel->body, "\n.reqntid ", &bound);
    if (!is_exact && !ptx_find_shape(kernel->name, kernel->body, "\n.maxntid ", &bound))
        return true;
    PtxShape block = {0};
    for (const char *next = kernel->body; (next = ptx_find_shape(next, kernel->end, PTX_BLOCK_MARK, &block));)
        if (is_exact ? memcmp(&block, &bound, sizeof block) == 0 : threads_of(block) <= threads_of(bound))
            return true;
    if (!block.x)
        return true;
    coop_bytes_printf(log, "error: the launch bounds of %.*s ", (int)kernel->name_length, kernel->name);
    if (is_exact)
        coop_bytes_printf(log, "require blocks of [%lu, %lu, %lu]", bound.x, bound.y, bound.z);
    else
        coop_bytes_printf(log, "allow %lu threads", threads_of(bound));
    coop_bytes_printf(log, ", but its primitives' block_dim is [%lu, %lu, %lu]\n", block.x, block.y, block.z);
    return false;
}

bool ptx_bounds_allow_primitives(const char *ptx, CoopBytes *log)
{
    for (PtxFunction function; ptx_next_function(&ptx, &function);)
        if (function.is_kernel && !allows_primitives(&function, log))
            return false;
    return true;
}
