#include "server/compiler/worker/signatures.h"

/* A qualified name follows a using-directive only if nothing else has that name, so a name that the unit
 * lacks is no error. Nor is an overloaded one, as the call depends on T. */
static const char HELPERS[] = "\n\nnamespace coopd_signatures {\n"
                              "template <class> __device__ char of;\n"
                              "template <class, class... P> __device__ void (*type(void (*)(P...)))(P...);\n"
                              "namespace absent {}\n"
                              "}\n"
                              "using namespace coopd_signatures::absent;\n";
static const char FINDER[] = "namespace coopd_signatures {\n"
                             "namespace absent { enum { %2$s }; }\n"
                             "template <class T> __device__ decltype(type<T>(::%2$s)) find_%1$zu(T);\n"
                             "template <class T> __device__ int find_%1$zu(...);\n"
                             "}\n";

/* The unit's own expressions come first, then one about each of those, and then one for each name. */
typedef struct Questions {
    CoopBytes source;
    const char *expressions[3 * LINK_MAX_EXPRESSIONS + 1];
    const char *symbols[3 * LINK_MAX_EXPRESSIONS];
    size_t own, count;
} Questions;

static void ask(Questions *questions, const char *symbol, const char *expression)
{
    questions->source.failed |= !expression;
    questions->symbols[questions->count] = symbol;
    questions->expressions[questions->count++] = expression;
}

static void pose(Questions *questions, const Unit *unit, char *names)
{
    coop_bytes_printf(&questions->source, "%s%s", unit->source, HELPERS);
    for (; unit->expressions && unit->expressions[questions->own]; questions->own++)
        ask(questions, NULL, unit->expressions[questions->own]);
    for (size_t i = 0; unit->expressions && unit->expressions[i]; i++)
        ask(questions, NULL, coop_format("&coopd_signatures::of<decltype(%s)>", unit->expressions[i]));
    const char *name = NULL;
    for (size_t i = 0; i < LINK_MAX_EXPRESSIONS && (name = strtok_r(names, "\n", &names)); i++) {
        coop_bytes_printf(&questions->source, FINDER, i, name);
        ask(questions, name,
            coop_format("&coopd_signatures::of<decltype(coopd_signatures::find_%zu<int>(0))>", i));
    }
}

/* Leaves in `layout` what it would have held without the added questions. */
static void read_answers(Questions *questions, char *lowered, CoopBytes *layout, CoopMap *types)
{
    for (size_t i = 0; i < questions->count && lowered; i++) {
        const char *line = strsep(&lowered, "\n");
        if (i >= questions->own) {
            if (strstr(line, "Fv")) /* a function that returns nothing */
                coop_map_add(types, questions->symbols[i], line);
            continue;
        }
        questions->symbols[questions->own + i] = line;
        coop_bytes_printf(layout, "%s%s", i ? "\n" : "", line);
    }
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): `types` keeps the texts, and a worker exits after its job */
JobStatus signatures_compile(const Nvrtc *nvrtc, const Unit *unit, const char *names, JobOutput *output,
                             CoopMap *types)
{
    if (!*names && !(unit->expressions && unit->expressions[0]))
        return unit_compile(nvrtc, unit, output);
    Questions questions = {0};
    char *lines = strdup(names);
    if (lines)
        pose(&questions, unit, lines);
    if (!lines || questions.source.failed)
        return JOB_OUT_OF_MEMORY;
    Unit asking = *unit;
    asking.source = questions.source.data;
    asking.expressions = questions.expressions;
    JobOutput answers = {0};
    JobStatus status = unit_compile(nvrtc, &asking, &answers);
    /* So that the caller's errors are of the caller's text alone. */
    if (status != JOB_DONE)
        return status == JOB_OUT_OF_MEMORY ? status : unit_compile(nvrtc, unit, output);
    read_answers(&questions, answers.layout.data, &output->layout, types);
    coop_bytes_puts(&output->log, coop_bytes_text(&answers.log));
    output->payload = answers.payload;
    return types->failed || output->layout.failed ? JOB_OUT_OF_MEMORY : JOB_DONE;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
