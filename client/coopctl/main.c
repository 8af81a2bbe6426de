/* coopctl: finds the command, runs it, and turns its outcome into a report and an exit status. */
#include "client/coopctl/commands.h"
#include "proto/fields.h"

#include <string.h>

enum { EXIT_USAGE = 2, ANY = 1 << 20 };

enum {
    COMMON = TAKES(HELP) | TAKES(JSON) | TAKES(OUTPUT),
    DAEMON = COMMON | TAKES(ENDPOINT) | TAKES(TIMEOUT) | TAKES(TOOLKIT),
    REQUEST = DAEMON | TAKES(FIELDS) | TAKES(HEADER),
    REQUEST_LIST = DAEMON | TAKES(FIELDS) | TAKES(JOBS) | TAKES(SKIP_INVALID) | TAKES(DRY_RUN) | TAKES(QUIET),
    CACHE = DAEMON | TAKES(CACHE_DIR),
};

enum { STARTS_DAEMON = 1, WRITES_CODE = 2 /* -o takes the code, and the report stays on standard output */ };

typedef struct Command {
    const char *name;
    const char *usage;
    size_t fewest_words, most_words;
    unsigned options;
    unsigned traits;
    CoopError *(*run)(Session *session);
    const char *summary;
    const char *details;
} Command;

#define FIELDS_HELP                                                                                          \
    "Every field of a request is a flag; `coopctl primitives OP` lists them. Flags override the file.\n"     \
    "With several --op, a field belongs to the --op before it, or to all if it comes before the first.\n\n"

#define REQUEST_LIST_HELP                                                                                    \
    "A request list is JSON: a request, a list of them, one a line (as COOP_TRACE writes), or a group such " \
    "as\n"                                                                                                   \
    "  {\"arch\": \"sm_90\", \"sweep\": {\"dtype\": [\"int32\", \"float32\"], \"block_dim\": [128, 256]},\n" \
    "   \"requests\": [{\"op\": \"sum\"}, {\"op\": \"exclusive_sum\"}]}\n"                                   \
    "A field given as a flag replaces the request list's, and sweeps if it is a list: --arch sm_80,sm_90\n"  \
    "In a file named *.jsonl each line is read by itself, and one that is not JSON is passed over with a "   \
    "warning.\n"

static const Command commands[] = {
    {"compile", "[FILE|-] [--FIELD VALUE]...", 0, 1, REQUEST, STARTS_DAEMON | WRITES_CODE, command_compile,
     "compile primitives to LTO-IR",
     FIELDS_HELP "  coopctl compile --arch sm_90 --op sum --dtype float32 --block-dim 128 -o sum.ltoir\n"
                 "  coopctl compile --dtype int32 --block-dim 16x8 --op load --with valid_items --op sum\n"},
    {"plan", "[FILE|-] [--FIELD VALUE]...", 0, 1, REQUEST, STARTS_DAEMON | WRITES_CODE, command_plan,
     "show symbols and generated source without compiling",
     FIELDS_HELP "  coopctl plan --arch sm_90 --op sum --dtype float32 --block-dim 128 -o sum.cu\n"},
    {"link", "INPUT... [FILE|-] [--FIELD VALUE]...", 0, ANY, REQUEST | TAKES(INCLUDE_DIR),
     STARTS_DAEMON | WRITES_CODE, command_link, "link your code and primitives to a cubin or PTX",
     "An INPUT is a .cu, .h, .cuh, .hpp, .ptx or .ltoir file; any other file is the request.\n"
     "Headers are found as by nvcc: beside the file that includes them, and under -I.\n" FIELDS_HELP
     "  coopctl link kernel.cu -I include bundle.json --options.max-registers 64 -o kernel.cubin\n"},
    {"primitives", "[OP]", 0, 1, DAEMON, STARTS_DAEMON, command_primitives, "list the ops, or describe one",
     ""},
    {"status", "", 0, 0, DAEMON, 0, command_status, "describe the running daemon",
     "It starts no daemon, and exits with 1 if none answers.\n"},
    {"stop", "", 0, 0, DAEMON, 0, command_stop, "end the local daemon, once its work is done", ""},
    {"doctor", "", 0, 0, DAEMON, STARTS_DAEMON, command_doctor,
     "check socket, toolkit, cache and driver, and run a kernel", "It exits with 1 if a check fails.\n"},
    {"warm", "REQUESTS... [--FIELD VALUE,...]...", 1, ANY, REQUEST_LIST | TAKES(LOCAL), STARTS_DAEMON,
     command_warm, "compile a request list into the daemon's caches", REQUEST_LIST_HELP},
    {"pack create", "DIR REQUESTS... [--FIELD VALUE,...]...", 2, ANY, REQUEST_LIST, STARTS_DAEMON,
     command_pack_create, "compile a request list into a new or existing pack", REQUEST_LIST_HELP},
    {"pack list", "DIR", 1, 1, COMMON, 0, command_pack_list, "list a pack's records", ""},
    {"pack verify", "DIR", 1, 1, COMMON, 0, command_pack_verify, "check a pack's records and their places",
     ""},
    {"cache list", "", 0, 0, CACHE, 0, command_cache_list, "list the disk cache, last used first", ""},
    {"cache show", "KEY", 1, 1, CACHE | TAKES(HEADER), WRITES_CODE, command_cache_show, "describe one record",
     "The first few digits of the key are enough.\n"},
    {"cache verify", "", 0, 0, CACHE | TAKES(REPAIR), 0, command_cache_verify, "check every record", ""},
    {"cache prune", "--size SIZE | --older-than TIME | --all", 0, 0,
     CACHE | TAKES(SIZE) | TAKES(OLDER_THAN) | TAKES(ALL), 0, command_cache_prune, "remove records",
     "It is safe while daemons use the cache.\n"},
};

static void print_overview(FILE *out)
{
    fputs("Usage: coopctl COMMAND [OPTION]...\n\nAsks coopd for CUDA cooperative primitives, and looks after "
          "it.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-14s%s\n", commands[i].name, commands[i].summary);
    fputs("\n`coopctl COMMAND --help` gives a command's options, and `coopctl --version` the version.\n",
          out);
}

static void print_help(const Command *command)
{
    printf("Usage: coopctl %s %s\n\ncoopctl %s: %s.\n%s%s\nOptions:\n", command->name, command->usage,
           command->name, command->summary, *command->details ? "\n" : "", command->details);
    arguments_describe(command->options, stdout);
}

/* Removes the first word that is neither an option nor an option's value. */
static const char *take_word(char **words)
{
    while (*words && (*words)[0] == '-')
        words += arguments_wants_value(*words) && words[1] ? 2 : 1;
    const char *word = *words;
    for (; *words; words++)
        words[0] = words[1];
    return word;
}

static bool mentions(char **words, const char *flag)
{
    while (*words && strcmp(*words, "--") != 0 && strcmp(*words, flag) != 0)
        words++;
    return *words && strcmp(*words, flag) == 0;
}

static CoopError *find_command(const char *first, char **words, const Command **command)
{
    bool grouped = coop_word_equal(first, "pack") || coop_word_equal(first, "cache");
    const char *second = grouped ? take_word(words) : NULL;
    char name[64];
    snprintf(name, sizeof name, "%s%s%s", first, second ? " " : "", second ? second : "");
    const char *names[COUNT_OF(commands) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names[i] = commands[i].name;

    int index = coop_word_index(name, names);
    const char *nearest = coop_word_nearest(name, names);
    *command = index >= 0 ? &commands[index] : NULL;
    if (*command || (grouped && !second))
        return NULL;
    return nearest ? error_argument("there is no command \"%s\"; did you mean \"%s\"?", name, nearest)
                   : error_argument("there is no command \"%s\"; `coopctl --help` lists them", name);
}

/* The report reaches its file only if the command gets as far as making one. */
static CoopError *run_into_file(const Command *command, Session *session, const char *path)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *report = open_memstream(&text, &size);
    if (!report)
        return error_memory();
    session->report = report;
    CoopError *error = command->run(session);
    session->report = stdout;
    bool whole = !ferror(report);
    whole &= fclose(report) == 0 && text;
    return error ? error : whole ? write_output(path, text, size) : error_memory();
}

static CoopError *run(const Command *command, char **words, Session *session)
{
    Arguments *arguments = &session->arguments;
    CoopError *error = arguments_parse(words, command->options, arguments);
    if (error)
        return error;
    if (arguments->word_count > command->most_words)
        return error_argument("unexpected \"%.80s\"; usage: coopctl %s %s",
                              arguments->words[command->most_words], command->name, command->usage);
    if (arguments->word_count < command->fewest_words)
        return error_argument("usage: coopctl %s %s", command->name, command->usage);
    session->starts_daemon = command->traits & STARTS_DAEMON;
    const char *output = command->traits & WRITES_CODE ? NULL : arguments->options[OPTION_OUTPUT];
    return output ? run_into_file(command, session, output) : command->run(session);
}

static CoopError *dispatch(char **words, Session *session)
{
    bool help = mentions(words, "--help") || mentions(words, "-h");
    const char *first = take_word(words);
    if (first && coop_word_equal(first, "help")) {
        help = true;
        first = take_word(words);
    }
    const Command *command = NULL;
    CoopError *error = first ? find_command(first, words, &command) : NULL;
    if (error)
        return error;
    if (command && !help)
        return run(command, words, session);

    if (command)
        print_help(command);
    else if (mentions(words, "--version"))
        printf("coopctl %s\n", coop_version());
    else if (help)
        print_overview(stdout);
    else {
        print_overview(stderr);
        return error_argument("name one of these commands");
    }
    return NULL;
}

static void report_failure(Session *session, const CoopError *error)
{
    fprintf(stderr, "%s%scoopctl: %s", error->log,
            *error->log && !strchr("\n", error->log[strlen(error->log) - 1]) ? "\n" : "", error->message);
    /* The message names the field; the pointer adds which primitive's. */
    if (*error->field && strchr(error->field + 1, '/'))
        fprintf(stderr, " (at %s)", error->field);
    fputc('\n', stderr);
    if (!session->json)
        return;
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    cJSON *object = coop_json_object(&json, json.root, "error");
    coop_json_string(&json, object, "code", error->code);
    coop_json_string(&json, object, "message", error->message);
    coop_json_string(&json, object, "field", error->field);
    coop_json_string(&json, object, "log", error->log);
    coop_error_free(session_print_writer(session, &json));
}

int main(int argc, char **argv)
{
    char **words = argv + (argc > 0);
    Session session = {.json = mentions(words, "--json"), .report = stdout};
    AUTO_ERROR CoopError *error = dispatch(words, &session);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = error_file("write", "standard output");
    if (error)
        report_failure(&session, error);
    coop_client_close(session.client);
    arguments_clear(&session.arguments);

    if (error && (error->status == COOP_ERROR_ARGUMENT || error->status == COOP_ERROR_REQUEST))
        return EXIT_USAGE;
    return error || session.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
