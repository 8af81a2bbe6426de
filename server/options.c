#include "server/options.h"

#include "proto/fields.h"
#include "proto/host/locations.h"
#include "proto/host/paths.h"
#include "proto/list.h"
#include "proto/quantity.h"
#include "proto/space.h"
#include "server/cache/roles.h"
#include "server/memory_plan.h"
#include "server/resources.h"
#include "server/service/build.h"
#include "server/service/ids.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef enum Kind { KIND_LIST, KIND_TEXT, KIND_SIZE, KIND_DURATION, KIND_COUNT, KIND_FLAG } Kind;

typedef struct Option {
    const char *name;
    const char *value; /* how help names it */
    Kind kind;
    size_t offset;
    const char *preset;
    uint64_t least;
    const char *help;
} Option;

#define AT(member) offsetof(Options, member)

static const Option table[] = {
    {"listen", "ADDRESS", KIND_LIST, AT(listen), NULL, 0,
     "unix:PATH, http[s]://HOST:PORT or node; repeatable (default: a private socket)"},
    {"toolkit", "DIR", KIND_LIST, AT(toolkits), NULL, 0,
     "a CUDA toolkit, conda prefix or site-packages, or none; repeatable"},
    {"warm", "ARCH", KIND_LIST, AT(warm), NULL, 0,
     "warm at start, or none; repeatable (default: what was used last)"},
    {"cache-dir", "DIR", KIND_TEXT, AT(cache.directory), NULL, 0,
     "the disk tier (default: $XDG_CACHE_HOME/coopd)"},
    {"cache-size", "SIZE", KIND_SIZE, AT(cache.disk_size), "5G", 0, "its limit; 0 turns it off"},
    {"memory-size", "SIZE", KIND_SIZE, AT(cache.memory_size), "256M", 0, "the memory tier's limit"},
    {"pack", "DIR", KIND_LIST, AT(packs), NULL, 0, "a read-only pack of records; repeatable"},
    {"shared", "URL", KIND_TEXT, AT(cache.shared.url), NULL, 0,
     "the cluster's tier: redis[s], s3, http[s] or file"},
    {"shared-key-file", "FILE", KIND_TEXT, AT(cache.shared.key_file), NULL, 0,
     "keys that authenticate its records"},
    {"shared-credentials-file", "FILE", KIND_TEXT, AT(cache.shared.credentials_file), NULL, 0,
     "credentials for it"},
    {"shared-read-only", NULL, KIND_FLAG, AT(cache.shared.read_only), NULL, 0, "never write to it"},
    {"shared-timeout", "TIME", KIND_DURATION, AT(cache.shared.timeout_ms), "500ms", 1,
     "for one exchange with it"},
    {"shared-wait", "TIME", KIND_DURATION, AT(cache.shared.wait_ms), "10s", 0,
     "the longest wait for another node's compile"},
    {"shared-expiry", "TIME", KIND_DURATION, AT(cache.shared.expiry_ms), "30d", 0,
     "of records in Valkey or Redis; 0 for never"},
    {"token-file", "FILE", KIND_TEXT, AT(token_file), NULL, 0,
     "bearer tokens for TCP, one a line; needed to compile off loopback"},
    {"metrics-token-file", "FILE", KIND_TEXT, AT(metrics_token_file), NULL, 0,
     "bearer tokens that may only read /metrics"},
    {"tls-cert", "FILE", KIND_TEXT, AT(tls_cert), NULL, 0, "the certificate chain for https, in PEM"},
    {"tls-key", "FILE", KIND_TEXT, AT(tls_key), NULL, 0, "its private key"},
    {"workers", "N", KIND_COUNT, AT(pool.workers), NULL, 1,
     "compiles at once (default: the CPUs that coopd may use)"},
    {"queue-size", "N", KIND_COUNT, AT(pool.queue_size), "1024", 0, "compiles that may wait"},
    {"compile-timeout", "TIME", KIND_DURATION, AT(pool.timeout_ms), "2m", 1, "for one job"},
    {"compile-memory", "SIZE", KIND_SIZE, AT(pool.profiles.job_memory), "4G", 1,
     "for one job; less by default if the cgroup requires"},
    {"max-profiles", "N", KIND_COUNT, AT(pool.profiles.limit), "8", 1, "warm compilers kept at once"},
    {"profile-idle", "TIME", KIND_DURATION, AT(pool.profiles.idle_ms), "1h", 0,
     "retire an unused one; 0 for never"},
    {"max-connections", "N", KIND_COUNT, AT(max_connections), "4096", 1, "open at once"},
    {"client-timeout", "TIME", KIND_DURATION, AT(client_timeout_ms), "60s", 1,
     "to send or to read the next 64 KiB"},
    {"drain-timeout", "TIME", KIND_DURATION, AT(drain_timeout_ms), "30s", 0,
     "to finish requests after SIGTERM"},
    {"idle-exit", "TIME", KIND_DURATION, AT(idle_exit_ms), "0", 0, "exit when idle for so long; 0 for never"},
};

enum { LARGEST_COUNT = 1000000, ZYGOTE_GRACE_MS = 1000 };

typedef struct Parser {
    Options *options;
    CoopProblem *problem;
    char origin[64];             /* the option or the variable being read */
    bool given[COUNT_OF(table)]; /* as an option or as a variable */
} Parser;

static void print_help(void)
{
    puts("Usage: coopd [OPTION]...\n"
         "Compile CUDA cooperative primitives to LTO-IR on a warm NVRTC, and cache them.\n\nOptions:");
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        printf("  --%s%s%s\n        %s", option->name, option->value ? " " : "",
               option->value ? option->value : "", option->help);
        printf(option->preset ? " (default: %s)\n" : "\n", option->preset);
    }
    puts("  --help\n        show this text\n  --version\n        show the release and the build's id\n\n"
         "Each option is also an environment variable: --cache-dir is COOPD_CACHE_DIR, and\n"
         "there a list is separated by commas, and \\, is a comma within an item. A SIZE is like\n"
         "256M or 5G, a TIME like 500ms, 30s or 7d.\nSIGTERM drains; SIGHUP reads tokens, keys and "
         "certificates again.");
}

/* Takes `text`, which may be NULL, to be freed with the options. */
static const char *keep(Parser *parser, char *text)
{
    coop_bytes_append(&parser->options->strings, &text, sizeof text);
    if (!parser->options->strings.failed && text)
        return text;
    if (parser->options->strings.failed)
        free(text);
    coop_fail_memory(parser->problem);
    return NULL;
}

/* No shell expands the ~ of --cache-dir=~/x, or of a unit file. */
static const char *keep_text(Parser *parser, const char *text)
{
    const char *home = getenv("HOME");
    return keep(parser,
                home && strncmp(text, "~/", 2) == 0 ? coop_format("%s%s", home, text + 1) : strdup(text));
}

static bool append(Parser *parser, const char **list, const char *text)
{
    size_t count = 0;
    while (list[count])
        count++;
    if (count == MAX_REPEATS)
        return coop_fail(parser->problem, COOP_CODE_LIMIT_EXCEEDED, "%s: at most %d", parser->origin,
                         MAX_REPEATS);
    return (list[count] = keep_text(parser, text)) != NULL;
}

static bool parse_number(const Option *option, const char *text, uint64_t *number)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on", NULL};
    if (option->kind == KIND_SIZE)
        return coop_size_parse(text, number);
    if (option->kind == KIND_DURATION)
        return coop_duration_parse(text, number);
    int64_t value = option->kind == KIND_FLAG ? coop_word_index(text, words) : -1;
    if (option->kind == KIND_COUNT)
        coop_value_integer(&(cJSON){.type = cJSON_String, .valuestring = (char *)text}, &value);
    *number = (uint64_t)(option->kind == KIND_FLAG ? value % 2 : value);
    return value >= 0 && value <= LARGEST_COUNT;
}

static bool set(Parser *parser, const Option *option, const char *text)
{
    static const char *const wanted[] = {
        [KIND_SIZE] = "a size, such as 256M or 5G",
        [KIND_DURATION] = "a time, such as 500ms, 30s or 7d",
        [KIND_COUNT] = "a whole number, up to a million",
        [KIND_FLAG] = "true or false",
    };
    void *member = (char *)parser->options + option->offset;
    uint64_t number = 0;
    if (!*text)
        return coop_fail(parser->problem, COOP_CODE_INVALID_VALUE, "%s: the value is empty", parser->origin);
    if (option->kind == KIND_LIST)
        return append(parser, member, text);
    if (option->kind == KIND_TEXT)
        return (*(const char **)member = keep_text(parser, text)) != NULL;
    if (!parse_number(option, text, &number) || number < option->least)
        return coop_fail(parser->problem, COOP_CODE_INVALID_VALUE, "%s: got \"%s\"; it must be %s%s",
                         parser->origin, text, wanted[option->kind],
                         option->least ? ", and more than 0" : "");
    if (option->kind == KIND_COUNT)
        *(unsigned *)member = (unsigned)number;
    else if (option->kind == KIND_FLAG)
        *(bool *)member = number;
    else
        *(uint64_t *)member = number;
    return true;
}

static const Option *find_option(Parser *parser, const char *argument)
{
    const char *names[COUNT_OF(table) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        names[i] = table[i].name;
    bool is_option = strncmp(argument, "--", 2) == 0;
    const char *name = argument + strspn(argument, "-");
    int index = is_option ? coop_word_index(name, names) : -1;
    if (index >= 0)
        return &table[index];
    const char *nearest = coop_word_nearest(name, names);
    coop_fail(parser->problem, COOP_CODE_UNKNOWN_FIELD, "%s is not an option; %s%s%s", argument,
              nearest ? "did you mean --" : "see coopd --help", nearest ? nearest : "", nearest ? "?" : "");
    return NULL;
}

/* Returns how many arguments it took, or 0. */
static int read_argument(Parser *parser, char **arguments)
{
    char *name = parser->origin;
    snprintf(name, sizeof parser->origin, "%.*s", (int)strcspn(arguments[0], "="), arguments[0]);
    const Option *option = find_option(parser, name);
    if (!option)
        return 0;
    char *equals = strchr(arguments[0], '=');
    bool apart = !equals && option->kind != KIND_FLAG;
    char *value = apart ? arguments[1] : equals ? equals + 1 : "true";
    parser->given[option - table] = true;
    if (!value || (apart && strncmp(value, "--", 2) == 0))
        return coop_fail(parser->problem, COOP_CODE_MISSING_FIELD, "%s needs a value: %s", name,
                         option->value);
    if (!set(parser, option, value))
        return 0;
    /* Any user can read a process's arguments, and this one may hold a password. */
    if (option->offset == AT(cache.shared.url) && strchr(value, '@'))
        memset(value, '*', (size_t)(strrchr(value, '@') - value));
    return 1 + apart;
}

static bool read_variable(Parser *parser, const Option *option)
{
    char *name = parser->origin;
    snprintf(name, sizeof parser->origin, "COOPD_%s", option->name);
    for (char *c = name; *c; c++)
        *c = *c == '-' ? '_' : (char)toupper((unsigned char)*c);
    const char *value = getenv(name);
    if (!value || !*value)
        return !option->preset || set(parser, option, option->preset);

    parser->given[option - table] = true;
    AUTO_FREE char *copy = strdup(value);
    if (!copy)
        return coop_fail_memory(parser->problem);
    char *rest = coop_trim(copy);
    if (option->kind != KIND_LIST || coop_is_one_directory(rest))
        return set(parser, option, rest);
    for (char *item; (item = coop_list_next(&rest));)
        if (!set(parser, option, item))
            return false;
    return true;
}

static bool check_lists(const Options *options, CoopProblem *problem)
{
    Arch arch;
    struct stat status;
    for (const char *const *toolkit = options->toolkits; *toolkit; toolkit++)
        if (coop_word_equal(*toolkit, "none") && options->toolkits[1])
            return coop_fail(problem, COOP_CODE_INVALID_VALUE,
                             "--toolkit none cannot stand beside another --toolkit");
    for (const char *const *name = options->warm; *name; name++)
        if (!arch_parse(*name, &arch) && !coop_word_equal(*name, "none"))
            return coop_fail(problem, COOP_CODE_INVALID_VALUE,
                             "--warm: got \"%s\"; it must be an architecture such as sm_90, native, or none",
                             *name);
    for (const char *const *pack = options->packs; *pack; pack++)
        if (stat(*pack, &status) != 0 || !S_ISDIR(status.st_mode))
            return coop_fail(problem, COOP_CODE_INVALID_VALUE, "--pack: %s is not a directory", *pack);
    return true;
}

static bool was_given(const Parser *parser, size_t offset)
{
    size_t index = 0;
    while (table[index].offset != offset)
        index++;
    return parser->given[index];
}

static bool complete(Parser *parser)
{
    Options *options = parser->options;
    options->cache.packs = options->packs;
    options->pool.profiles.patience_ms = options->pool.timeout_ms + ZYGOTE_GRACE_MS;
    if (!options->pool.workers)
        options->pool.workers = usable_cpus();
    MemoryChoices chosen = {was_given(parser, AT(pool.workers)),
                            was_given(parser, AT(pool.profiles.job_memory)),
                            was_given(parser, AT(cache.memory_size))};
    memory_plan_fit(options, chosen, usable_memory());
    if (!options->cache.directory && options->cache.disk_size &&
        !(options->cache.directory = keep(parser, coop_default_cache_directory())))
        return coop_fail(parser->problem, COOP_CODE_MISSING_FIELD,
                         "there is no home directory for the cache; give --cache-dir, or --cache-size 0");
    if (!options->tls_cert != !options->tls_key)
        return coop_fail(parser->problem, COOP_CODE_MISSING_FIELD, "--tls-cert and --tls-key go together");
    return check_lists(options, parser->problem) && roles_check(&options->cache, parser->problem);
}

OptionsResult options_parse(int count, char **arguments, Options *options, CoopProblem *problem)
{
    *options = (Options){0};
    Parser parser = {.options = options, .problem = problem};
    for (int i = 1, taken = 0; i < count; i += taken) {
        if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0) {
            print_help();
            return OPTIONS_PRINTED;
        }
        if (strcmp(arguments[i], "--version") == 0) {
            printf("coopd " COOP_RELEASE " (build %s)\n", id_of(own_build_digest(device_code_digest())).text);
            return OPTIONS_PRINTED;
        }
        if (!(taken = read_argument(&parser, arguments + i)))
            return OPTIONS_BAD;
    }
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (!parser.given[i] && !read_variable(&parser, &table[i]))
            return OPTIONS_BAD;
    return complete(&parser) ? OPTIONS_RUN : OPTIONS_BAD;
}

void options_clear(Options *options)
{
    char **strings = (char **)options->strings.data;
    for (size_t i = 0; i < options->strings.size / sizeof(char *); i++)
        free(strings[i]);
    coop_bytes_clear(&options->strings);
}
