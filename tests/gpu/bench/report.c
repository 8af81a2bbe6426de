/* The tables of gpu-bench and gpu-tune. */
#include "proto/host/files.h"
#include "tests/gpu/bench/races.h"

#include <math.h>
#include <stdio.h>

/* A way that has less of the fastest's speed is worth a look. */
#define CLOSE_ENOUGH 0.97

/* What is measured is the time of the fastest entrant in a role over the default's. */
static const struct {
    const char *title;
    Role against;
} headings[] = {
    [ANY_RACE] = {"Every race, against CUB's best", ON_CUB},
    [KEYS_TO_32_BITS] = {"Block sort of keys up to 32 bits, tiles up to 2,048", ON_CUB},
    [PAIRS_OF_16_BITS] = {"Stable pairs, 16-bit keys", ON_CUB},
    [PAIRS_OF_32_BITS] = {"Stable pairs, 32-bit keys, tiles up to 1,024", ON_CUB},
    [WARP_SORT] = {"Warp sort", ON_CUB},
    [FLOAT_EXTREME] = {"Float min and max to all threads", ON_CUB},
    [PARTIAL_FOLD] = {"A partial reduction or scan, against the full tile", PLAIN},
    [ARG_MAX] = {"arg_reduce of float32", ON_CUB},
    [WARP_TOP_8] = {"Sorted top 8 on a warp, 4 or more items a lane", ON_CUB},
    [RANKING] = {"radix_rank", ON_CUB},
    [DECODING] = {"run_length_decode", ON_CUB},
    [REVERSE_SCAN] = {"A reverse scan, against the plain one", PLAIN},
    [SEGMENTED_SCAN] = {"A segmented scan, against the plain one", PLAIN},
    [ALIGNED_ROWS] = {"Load and store of aligned rows, against a copy", COPY},
    [SKEWED_ROWS] = {"Load and store of rows aligned to their dtype, against a copy", COPY},
};

static const Entrant *fastest(const Race *race, Role role)
{
    const Entrant *best = NULL;
    for (const Entrant *each = race->entrants; each < race->entrants + race->count; each++)
        if (each->role == role && each->microseconds > 0 &&
            (!best || each->microseconds < best->microseconds))
            best = each;
    return best;
}

/* 0 if the race failed, or has no such entrant. */
static double speed_against(const Race *race, Role role)
{
    const Entrant *peer = fastest(race, role);
    return peer ? peer->microseconds / race->entrants[0].microseconds : 0;
}

static void print_name(const Race *race)
{
    AUTO_BYTES CoopBytes name = {0};
    race_name(race, &name);
    printf("  %s", coop_bytes_text(&name));
}

static void summarize(const Races *races, Heading heading)
{
    double logs = 0, lowest = INFINITY, highest = 0;
    int count = 0, below = 0;
    for (const Race *race = races->at; race < races->at + races->count; race++) {
        double speed = speed_against(race, headings[heading].against);
        if ((heading != ANY_RACE && race->heading != heading) || speed == 0)
            continue;
        logs += log(speed);
        lowest = fmin(lowest, speed);
        highest = fmax(highest, speed);
        below += speed < CLOSE_ENOUGH;
        count++;
    }
    if (count > 0)
        printf("%s: geometric mean %.2f, from %.2f to %.2f; %d of %d under %.2f\n", headings[heading].title,
               exp(logs / count), lowest, highest, below, count, CLOSE_ENOUGH);
}

void report_bench(const Races *races)
{
    int spills = 0;
    printf("\nSpeed against CUB's best, and against a copy or the plain request; then coopd's figures beside "
           "that best's.\n"
           "  CUB other       microseconds  registers  local B  method\n");
    for (const Race *race = races->at; race < races->at + races->count; race++) {
        const Entrant *ours = race->entrants, *theirs = fastest(race, ON_CUB);
        if (!theirs && !(theirs = fastest(race, PLAIN)))
            continue;
        double other = speed_against(race, COPY) + speed_against(race, PLAIN);
        printf(theirs->role == ON_CUB ? "%5.2f " : "      ", speed_against(race, ON_CUB));
        printf(other > 0 ? "%5.2f" : "     ", other);
        printf(" %8.1f  %8.1f    %3d %3d  %3d %3d  %-9s", ours->microseconds, theirs->microseconds,
               ours->registers, theirs->registers, ours->local_bytes, theirs->local_bytes, race->method.text);
        print_name(race);
        printf(" | %s\n", theirs->name);
        spills += ours->local_bytes && !theirs->local_bytes;
    }
    printf("\nLocal memory where CUB has none: %d races\n", spills);
    for (Heading heading = 0; heading < COUNT_OF(headings); heading++)
        summarize(races, heading);
}

void save_speeds(const Races *races, const char *path)
{
    static const char *const peers[] = {[PLAIN] = "plain", [ON_CUB] = "CUB", [COPY] = "copy"};
    AUTO_BYTES CoopBytes text = {0};
    for (const Race *race = races->at; race < races->at + races->count; race++) {
        for (Role role = 0; role < COUNT_OF(peers); role++) {
            if (!peers[role] || !fastest(race, role))
                continue;
            coop_bytes_printf(&text, "%.3f\t", speed_against(race, role));
            race_name(race, &text);
            coop_bytes_printf(&text, " | %s\n", peers[role]);
        }
    }
    if (!coop_publish_file(path, coop_bytes_text(&text), text.size))
        err(2, "%s", path);
}

void report_tuning(const Races *races)
{
    int wrong = 0;
    printf("\nThe speed of each way against the table's choice. A * marks a choice under %.2f of the best.\n",
           CLOSE_ENOUGH);
    for (const Race *race = races->at; race < races->at + races->count; race++) {
        if (race->entrants[0].microseconds == 0)
            continue;
        bool loses = fmin(speed_against(race, METHOD), speed_against(race, CUBS)) < CLOSE_ENOUGH;
        printf("%c %-9s %8.1f us", loses ? '*' : ' ', race->method.text, race->entrants[0].microseconds);
        for (const Entrant *each = race->entrants + 1; each < race->entrants + race->count; each++)
            printf("  %s %.2f", each->name, race->entrants[0].microseconds / each->microseconds);
        print_name(race);
        putchar('\n');
        wrong += loses;
    }
    printf("\n%d of %d choices are marked\n", wrong, races->count);
}
