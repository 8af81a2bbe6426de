#include "server/service/shortcuts.h"

#include "server/cache/table.h"

CoopDigest shortcut_of(const CoopBytes *body, uint64_t circumstances)
{
    CoopHasher hasher = coop_hasher_start("");
    coop_hasher_number(&hasher, (int64_t)circumstances);
    coop_hasher_bytes(&hasher, coop_bytes_text(body), body->size);
    return coop_hasher_finish(&hasher);
}

const CoopDigest *shortcuts_find(const Shortcuts *shortcuts, const CoopDigest *body)
{
    size_t slot = digest_slot(body, SHORTCUT_SLOTS - 1);
    return coop_digest_equal(&shortcuts->slots[slot].body, body) ? &shortcuts->slots[slot].key : NULL;
}

void shortcuts_add(Shortcuts *shortcuts, const CoopDigest *body, const CoopDigest *key)
{
    size_t slot = digest_slot(body, SHORTCUT_SLOTS - 1);
    shortcuts->slots[slot].body = *body;
    shortcuts->slots[slot].key = *key;
}
