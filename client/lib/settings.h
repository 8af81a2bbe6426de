/* A client's settings, from its caller and the environment. coopclient.h lists them. */
#pragma once

#include "client/lib/error.h"
#include "proto/list.h"

/* The strings are owned, and NULL when not set. Paths are absolute, so a later chdir changes nothing. */
typedef struct Settings {
    char *endpoint;
    char *token;
    char *ca_file;
    char *toolkit;
    char *daemon;
    char *trace;
    int64_t timeout_ms;
    bool autostart;
} Settings;

/* `settings` starts zeroed, and needs settings_clear even after a failure. */
CoopError *settings_read(const char *const *given, Settings *settings);
void settings_clear(Settings *settings);

/* These return new strings, or NULL without memory. */
char *path_absolute(const char *path);
char *path_list_absolute(const char *list);
