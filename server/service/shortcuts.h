/* Remembers which key a request's body led to, so that the same body is served again without being parsed. A
 * shortcut that is overwritten costs only a parse. */
#pragma once

#include "proto/digest.h"

enum { SHORTCUT_SLOTS = 1 << 14 };

typedef struct Shortcuts {
    struct {
        CoopDigest body;
        CoopDigest key;
    } slots[SHORTCUT_SLOTS];
} Shortcuts;

/* `circumstances` must tell apart all else that decides the answer. */
CoopDigest shortcut_of(const CoopBytes *body, uint64_t circumstances);

const CoopDigest *shortcuts_find(const Shortcuts *shortcuts, const CoopDigest *body);
void shortcuts_add(Shortcuts *shortcuts, const CoopDigest *body, const CoopDigest *key);
