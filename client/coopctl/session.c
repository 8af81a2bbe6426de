#include "client/coopctl/session.h"

#include "proto/host/files.h"
#include "proto/list.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

CoopError *session_connect(Session *session)
{
    const char *const *options = session->arguments.options;
    const char *settings[] = {
        "endpoint",  options[OPTION_ENDPOINT], //
        "timeout",   options[OPTION_TIMEOUT],  //
        "toolkit",   options[OPTION_TOOLKIT],  //
        "autostart", session->starts_daemon ? NULL : "false",
        NULL,
    };
    CoopError *error = NULL;
    if (!session->client)
        coop_client_open(settings, &session->client, &error);
    return error;
}

CoopError *session_get(Session *session, const char *path, cJSON **json)
{
    AUTO_FREE char *text = NULL;
    CoopError *error = session_connect(session);
    if (error || coop_get(session->client, path, &text, &error) != COOP_OK)
        return error;
    CoopProblem problem = {0};
    if ((*json = coop_json_parse(text, strlen(text), &problem)))
        return NULL;
    return problem.code == COOP_CODE_OUT_OF_MEMORY
               ? error_memory()
               : error_new(COOP_ERROR_PROTOCOL, "bad_reply", "the reply to %s is %s", path, problem.detail);
}

CoopError *session_info_of(Session separate, const char *endpoint, cJSON **info)
{
    AUTO_BYTES CoopBytes list = {0};
    coop_list_append(&list, endpoint);
    if (list.failed)
        return error_memory();
    separate.arguments.options[OPTION_ENDPOINT] = list.data;
    CoopError *error = session_get(&separate, "/v1/info", info);
    coop_client_close(separate.client);
    return error;
}

CoopError *session_print_json(Session *session, const cJSON *json)
{
    AUTO_FREE char *text = json ? cJSON_PrintUnformatted(json) : NULL;
    if (!text)
        return error_memory();
    fprintf(session->report, "%s\n", text);
    return NULL;
}

CoopError *session_print_writer(Session *session, const CoopJsonWriter *writer)
{
    return session_print_json(session, writer->failed ? NULL : writer->root);
}

CoopError *error_file(const char *verb, const char *path)
{
    return errno == ENOMEM
               ? error_memory()
               : error_new(COOP_ERROR_NOT_FOUND, "file", "cannot %s %s: %s", verb, path, error_reason(errno));
}

CoopError *read_input(const char *path, size_t limit, CoopBytes *bytes)
{
    bool piped = strcmp(path, "-") == 0;
    if (piped ? coop_read_all(STDIN_FILENO, limit, bytes) : coop_read_file(path, limit, bytes))
        return NULL;
    path = piped ? "standard input" : path;
    return errno == EFBIG ? error_new(COOP_ERROR_REQUEST, "too_large", "%s is over the limit of %s", path,
                                      phrase_size((double)limit).text)
                          : error_file("read", path);
}

CoopError *write_output(const char *path, const void *data, size_t size)
{
    if (strcmp(path, "-") == 0)
        return coop_write_all(STDOUT_FILENO, data, size) ? NULL : error_file("write", "standard output");
    struct stat status;
    if (lstat(path, &status) != 0 || S_ISREG(status.st_mode))
        return coop_publish_file(path, data, size) ? NULL : error_file("write", path);
    /* A device, a pipe or a link must stay what it is. */
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return fd >= 0 && coop_write_all(fd, data, size) ? NULL : error_file("write", path);
}

const char *member_text(const cJSON *object, const char *name)
{
    const char *text = coop_json_text(object, name);
    return text ? text : "";
}

double member_number(const cJSON *object, const char *name)
{
    const cJSON *member = coop_json_member(object, name);
    return cJSON_IsNumber(member) ? member->valuedouble : 0;
}

void print_value(FILE *out, const cJSON *value, const char *separator)
{
    if (cJSON_IsArray(value)) {
        for (const cJSON *item = value->child; item; item = item->next) {
            print_value(out, item, separator);
            fputs(item->next ? separator : "", out);
        }
    } else if (cJSON_IsString(value)) {
        fputs(value->valuestring, out);
    } else if (value) {
        AUTO_FREE char *text = cJSON_PrintUnformatted(value);
        fputs(text ? text : "?", out);
    }
}

Phrase phrase_size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return phrase;
}

Phrase phrase_duration(double seconds)
{
    static const struct {
        double from, seconds;
        const char *format;
    } scales[] = {
        {172800, 86400, "%.0f days"},
        {7200, 3600, "%.0f h"},
        {120, 60, "%.0f min"},
        {10, 1, "%.0f s"},
        {1, 1, "%.1f s"},
        {0, 0.001, "%.0f ms"},
    };
    size_t i = 0;
    while (i + 1 < COUNT_OF(scales) && seconds < scales[i].from)
        i++;
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, scales[i].format,
             seconds > 0 ? seconds / scales[i].seconds : 0);
    return phrase;
}

Phrase phrase_count(size_t count, const char *noun)
{
    Phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%zu %s%s", count, noun, count == 1 ? "" : "s");
    return phrase;
}
