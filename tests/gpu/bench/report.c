/* The tables of gpu-bench and gpu-tune. */
#include "tests/gpu/bench/races.h"

#include <math.h>
#include <stdio.h>

#define FLOOR 0.97

/* What is measured is the time of the fastest entrant in a role over the default's. */
typedef struct Aim {
    const char *title;
    double least;
    Role against;
    bool as_mean; /* otherwise it holds for each race */
} Aim;

static const Aim aims[] = {
    [NO_GOAL] = {"Every race, against CUB's best", FLOOR, ON_CUB, false},
    [KEYS_TO_32_BITS] = {"Block sort of keys up to 32 bits, tiles up to 2,048", 1.8, ON_CUB, true},
    [PAIRS_OF_16_BITS] = {"Stable pairs, 16-bit keys", 1.5, ON_CUB, true},
    [PAIRS_OF_32_BITS] = {"Stable pairs, 32-bit keys, tiles up to 1,024", 1.2, ON_CUB, true},
    [WARP_SORT] = {"Warp sort", 3, ON_CUB, true},
    [FLOAT_EXTREME] = {"Float min and max to all threads", 1.3, ON_CUB, true},
    [PARTIAL_FOLD] = {"A partial reduction or scan, against the full tile", 1 / 1.10, PLAIN, false},
    [ARG_MAX] = {"arg_reduce of float32", 1.3, ON_CUB, true},
    [WARP_TOP_8] = {"Sorted top 8 on a warp, 4 or more items a lane", 5, ON_CUB, true},
    [REVERSE_SCAN] = {"A reverse scan, against the plain one", 1 / 1.05, PLAIN, false},
    [SEGMENTED_SCAN] = {"A segmented scan, against the plain one", 1 / 1.5, PLAIN, false},
    [ALIGNED_ROWS] = {"Load and store of aligned rows, against a copy", 0.85, COPY, false},
    [SKEWED_ROWS] = {"Load and store of rows aligned to their dtype, against a copy", 0.55, COPY, false},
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

static bool report_target(const Races *races, Goal goal)
{
    const Aim *aim = &aims[goal];
    double logs = 0, lowest = INFINITY, highest = 0;
    int count = 0, below = 0;
    for (const Race *race = races->at; race < races->at + races->count; race++) {
        double speed = speed_against(race, aim->against);
        if ((goal != NO_GOAL && race->goal != goal) || speed == 0)
            continue;
        logs += log(speed);
        lowest = fmin(lowest, speed);
        highest = fmax(highest, speed);
        below += speed < aim->least;
        count++;
    }
    if (count == 0)
        return true;
    double mean = exp(logs / count);
    bool met = aim->as_mean ? mean >= aim->least : below == 0;
    printf("%s: geometric mean %.2f, from %.2f to %.2f; %d of %d under %.2f. The target is for %s: %s\n",
           aim->title, mean, lowest, highest, below, count, aim->least, aim->as_mean ? "the mean" : "each",
           met ? "met" : "MISSED");
    return met;
}

bool report_bench(const Races *races)
{
    int spills = 0;
    printf("\nSpeed against CUB's best, and against a copy or the plain request; then coopd's figures beside "
           "that "
           "best's.\n"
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
    bool met = !spills;
    printf("\nLocal memory where CUB has none: %d races: %s\n", spills, met ? "met" : "MISSED");
    for (Goal goal = 0; goal < COUNT_OF(aims); goal++)
        met &= report_target(races, goal);
    return met;
}

void report_tuning(const Races *races)
{
    int wrong = 0;
    printf("\nThe speed of each way against the table's choice. A * marks a choice under %.2f of the best.\n",
           FLOOR);
    for (const Race *race = races->at; race < races->at + races->count; race++) {
        if (race->entrants[0].microseconds == 0)
            continue;
        bool loses = fmin(speed_against(race, METHOD), speed_against(race, RELEASED)) < FLOOR;
        printf("%c %-9s %8.1f us", loses ? '*' : ' ', race->method.text, race->entrants[0].microseconds);
        for (const Entrant *each = race->entrants + 1; each < race->entrants + race->count; each++)
            printf("  %s %.2f", each->name, race->entrants[0].microseconds / each->microseconds);
        print_name(race);
        putchar('\n');
        wrong += loses;
    }
    printf("\n%d of %d choices are marked\n", wrong, races->count);
}
