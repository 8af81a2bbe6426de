/* pack list and pack verify. warm.c makes packs. */
#include "client/coopctl/commands.h"
#include "client/coopctl/listing.h"

static CoopError *load_pack(const Session *session, Listing *listing)
{
    *listing = (Listing){.directory = session->arguments.words[0], .pack = true};
    CoopError *error = listing_load(listing);
    if (!error && listing->count == 0)
        return error_new(COOP_ERROR_NOT_FOUND, "not_found", "%s is not a pack: it holds no record",
                         listing->directory);
    return error;
}

CoopError *command_pack_list(Session *session)
{
    AUTO_LISTING Listing listing = {0};
    CoopError *error = load_pack(session, &listing);
    return error ? error : listing_print(session, &listing);
}

CoopError *command_pack_verify(Session *session)
{
    AUTO_LISTING Listing listing = {0};
    CoopError *error = load_pack(session, &listing);
    return error ? error : listing_verify(session, &listing, false);
}
