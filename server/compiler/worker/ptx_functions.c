#include "server/compiler/worker/ptx_functions.h"

#include "proto/cxx_tokens.h"
#include "proto/space.h"

#include <stdio.h>

size_t ptx_name_length(const char *name)
{
    return strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%");
}

/* PTX has C++'s comments and strings. */
static const char *next_token(const char *at)
{
    return coop_cxx_skip_blanks(coop_cxx_skip_token(at));
}

static const char *past_group(const char *at, char open, char close)
{
    for (int depth = 0; *at; at = next_token(at))
        if ((depth += (*at == open) - (*at == close)) == 0)
            return at + 1;
    return at;
}

/* From after .entry or .func. Returns where the head ends: at a brace, or a semicolon if it only declares. */
static const char *read_head(const char *at, PtxFunction *function)
{
    at += strspn(at, COOP_SPACE);
    if (*at == '(') /* a result */
        at = past_group(at, '(', ')');
    function->name = at += strspn(at, COOP_SPACE);
    function->name_length = ptx_name_length(at);
    while (*at && *at != '{' && *at != ';')
        at = next_token(at);
    return at;
}

bool ptx_next_function(const char **rest, PtxFunction *function)
{
    for (const char *at = *rest; *at; at = next_token(at)) {
        if (*at != '.')
            continue;
        function->is_kernel = coop_cxx_is_word(at + 1, "entry");
        if (!function->is_kernel && !coop_cxx_is_word(at + 1, "func"))
            continue;
        function->body = at = read_head(coop_cxx_skip_token(at + 1), function);
        if (*at == '{')
            *rest = function->end = past_group(at, '{', '}');
        if (*at != ';')
            return *at == '{';
    }
    return false;
}

const char *ptx_after(const char *text, const char *end, const char *word)
{
    const char *found = memmem(text, (size_t)(end - text), word, strlen(word));
    return found ? found + strlen(word) : NULL;
}

const char *ptx_find_shape(const char *text, const char *end, const char *word, PtxShape *shape)
{
    const char *numbers = ptx_after(text, end, word);
    if (!numbers)
        return NULL;
    char *rest = NULL;
    shape->x = strtoul(numbers, &rest, 10);
    shape->y = *rest == ',' ? strtoul(rest + 1, &rest, 10) : 1;
    shape->z = *rest == ',' ? strtoul(rest + 1, &rest, 10) : 1;
    return rest;
}

/* NVVM writes an instruction as a tab, its opcode, a space, a tab and its operands. */
static const char *opcode_of(const PtxFunction *function, const char *operands)
{
    while (operands > function->body && operands[-1] != '\n')
        operands--;
    return operands + strspn(operands, "\t ");
}

int ptx_parameter_behind(const PtxFunction *function, const char *operand)
{
    enum { MOST_COPIES = 16 };
    for (int copies = 0; copies < MOST_COPIES && *operand == '%'; copies++) {
        char target[32];
        snprintf(target, sizeof target, "\t%.*s, ", (int)ptx_name_length(operand), operand);
        operand = ptx_after(function->body, function->end, target);
        /* With two definitions it may be either. */
        if (!operand || ptx_after(operand, function->end, target))
            return -1;
        const char *opcode = opcode_of(function, operand);
        if (coop_starts_with(opcode, "ld.param.")) {
            const char *end = operand + 1 + ptx_name_length(operand + 1);
            const char *number = memrchr(operand, '_', (size_t)(end - operand));
            return number && *end == ']' ? (int)strtol(number + 1, NULL, 10) : -1;
        }
        if (!coop_starts_with(opcode, "mov.") && !coop_starts_with(opcode, "cvta."))
            return -1;
    }
    return -1;
}
