#include "server/compiler/profiles.h"

#include <errno.h>

void profiles_remove(Profiles *profiles, ProfileSlot *slot)
{
    TAILQ_REMOVE(&profiles->slots, slot, link);
    profiles->count--;
    profile_free(slot->profile);
    free(slot);
}

static void remove_unused_since(Profiles *profiles, uint64_t moment_ms)
{
    for (ProfileSlot *slot = TAILQ_FIRST(&profiles->slots), *next; slot; slot = next) {
        next = TAILQ_NEXT(slot, link);
        if (slot->jobs == 0 && slot->used_ms <= moment_ms)
            profiles_remove(profiles, slot);
    }
}

void profiles_remove_idle(Profiles *profiles)
{
    remove_unused_since(profiles, UINT64_MAX);
}

static void on_idle_timer(uv_timer_t *timer)
{
    Profiles *profiles = CONTAINER_OF(timer, Profiles, idle_timer);
    uint64_t now = uv_now(timer->loop);
    if (now > profiles->config.idle_ms)
        remove_unused_since(profiles, now - profiles->config.idle_ms);
    profiles->changed(profiles->context);
}

void profiles_init(Profiles *profiles, uv_loop_t *loop, const ProfilesConfig *config,
                   void (*changed)(void *context), void *context)
{
    *profiles = (Profiles){.config = *config, .changed = changed, .context = context};
    TAILQ_INIT(&profiles->slots);
    uv_timer_init(loop, &profiles->idle_timer);
    if (config->idle_ms)
        uv_timer_start(&profiles->idle_timer, on_idle_timer, config->idle_ms, config->idle_ms / 4 + 1);
}

ProfileSlot *profiles_find(const Profiles *profiles, const ProfileSpec *spec)
{
    for (ProfileSlot *slot = TAILQ_FIRST(&profiles->slots); slot; slot = TAILQ_NEXT(slot, link))
        if (profile_state(slot->profile) <= PROFILE_READY &&
            profile_spec_equal(profile_spec(slot->profile), spec))
            return slot;
    return NULL;
}

static bool make_room(Profiles *profiles)
{
    if (profiles->count < profiles->config.limit)
        return true;
    ProfileSlot *slot = TAILQ_LAST(&profiles->slots, SlotList);
    while (slot && slot->jobs > 0)
        slot = TAILQ_PREV(slot, SlotList, link);
    if (slot)
        profiles_remove(profiles, slot);
    else
        errno = EBUSY;
    return slot != NULL;
}

static ProfileSlot *start(Profiles *profiles, const ProfileSpec *spec)
{
    AUTO_FREE ProfileSlot *slot = make_room(profiles) ? calloc(1, sizeof *slot) : NULL;
    if (!slot)
        return NULL;
    ZygoteSetup setup = {*spec, profiles->config.job_memory};
    slot->profile = profile_start(profiles->idle_timer.loop, &setup, profiles->config.patience_ms,
                                  profiles->changed, profiles->context);
    profiles->count += slot->profile != NULL;
    return slot->profile ? TAKE(slot) : NULL;
}

ProfileSlot *profiles_obtain(Profiles *profiles, const ProfileSpec *spec)
{
    ProfileSlot *slot = profiles_find(profiles, spec);
    if (slot)
        TAILQ_REMOVE(&profiles->slots, slot, link);
    else if (!(slot = start(profiles, spec)))
        return NULL;
    TAILQ_INSERT_HEAD(&profiles->slots, slot, link);
    slot->used_ms = uv_now(profiles->idle_timer.loop);
    return slot;
}

void profiles_describe(const Profiles *profiles, CoopJsonWriter *json)
{
    cJSON *list = coop_json_array(json, json->root, "profiles");
    for (const ProfileSlot *slot = TAILQ_FIRST(&profiles->slots); slot; slot = TAILQ_NEXT(slot, link)) {
        const ProfileSpec *spec = profile_spec(slot->profile);
        cJSON *entry = coop_json_object(json, list, NULL);
        bool compiles = spec->kind == JOB_COMPILE;
        coop_json_string(json, entry, "kind", compiles ? "compile" : "link");
        bool aimed = spec->target.arch.capability != 0;
        coop_json_string(json, entry, "implementation",
                         compiles ? implementations[spec->implementation].name : "any");
        coop_json_string(json, entry, "arch", aimed ? arch_name(spec->target.arch).text : "any");
        coop_json_string(json, entry, "format", aimed ? format_names[spec->target.format] : "any");
        coop_json_bool(json, entry, "lineinfo", spec->target.lineinfo);
        toolchain_describe(&spec->toolchain, false, json, entry);
        coop_json_string(json, entry, "state",
                         profile_state(slot->profile) == PROFILE_READY ? "ready" : "warming");
    }
}
