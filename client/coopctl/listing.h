/* The records of a cache or a pack, read from the directory itself, with no daemon. */
#pragma once

#include "client/coopctl/session.h"
#include "proto/record.h"

#include <time.h>

typedef struct ListedFile {
    char *path;
    CoopDigest key;
    uint64_t size;
    struct timespec used;
} ListedFile;

typedef struct Listing {
    const char *directory;
    bool pack;
    ListedFile *files; /* a cache's most recently used first; a pack's in the order of their paths */
    size_t count;
} Listing;

#define AUTO_LISTING AUTO(listing_clear)

/* Lists the files of `listing->directory`. */
CoopError *listing_load(Listing *listing);
void listing_clear(Listing *listing);

/* NULL with `*damage` set if the file is no good; otherwise errno says why it could not be read. */
CoopArtifact *listing_open(const Listing *listing, const ListedFile *file, const char **damage);

CoopError *listing_print(Session *session, const Listing *listing);
/* With `repair`, removes what is damaged. */
CoopError *listing_verify(Session *session, const Listing *listing, bool repair);
