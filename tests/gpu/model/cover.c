#include "tests/gpu/model/cover.h"

#include <string.h>

/* A pair that is legal in no earlier spec, nor in this many random ones, is taken to be impossible. */
enum { ATTEMPTS = 400, REMEMBERED = 1024 };

typedef struct Cover {
    Axis axes[MAX_AXES];
    int axis_count;
    bool met[MAX_AXES][MAX_VALUES][MAX_AXES][MAX_VALUES];
    Random random;
    Spec spec; /* the one being chosen */
    int chosen[MAX_AXES];
    int earlier[REMEMBERED][MAX_AXES];
    int earlier_count;
    bool within_cub; /* whether the specs being chosen must be */
} Cover;

static int read_axes(const char *options, Axis *axes)
{
    AUTO_FREE char *copy = must(strdup(options));
    int count = 0;
    for (char *rest = copy, *option; (option = strsep(&rest, " "));) {
        char flag[] = "|true";
        char *name = strsep(&option, "="), *values = option ? option : flag;
        Axis *axis = &axes[count++];
        *axis = (Axis){.name = name_of(name, strlen(name))};
        for (char *value; (value = strsep(&values, "|"));)
            memccpy(axis->values[axis->count++], value, '\0', WORD_SIZE - 1);
    }
    return count;
}

int family_axes(int family, Axis axes[MAX_AXES])
{
    int common = read_axes(common_options, axes);
    return common + read_axes(families[family]->options, axes + common);
}

static void choose(Cover *cover, int axis, int value)
{
    cover->chosen[axis] = value;
    memcpy(cover->spec.values[cover->axes[axis].name], cover->axes[axis].values[value], WORD_SIZE);
}

static bool is_legal(const Cover *cover)
{
    return !(cover->within_cub && spec_is_beyond_cub(&cover->spec)) && spec_allowed(&cover->spec);
}

/* Chance leans, more or less, to the first value, which goes with nearly everything. */
static int suggest(Cover *cover, int attempt, int axis)
{
    if (attempt >= ATTEMPTS)
        return cover->earlier[attempt - ATTEMPTS][axis];
    return !one_in(&cover->random, 2 + attempt % 4 * 2)
               ? 0
               : random_below(&cover->random, cover->axes[axis].count);
}

static bool complete(Cover *cover, int a, int b)
{
    for (int axis = 0; axis < cover->axis_count; axis++)
        if (axis != a && axis != b)
            choose(cover, axis, 0);
    if (cover->within_cub && spec_is_beyond_cub(&cover->spec))
        return false;
    for (int attempt = 0; attempt < ATTEMPTS + cover->earlier_count; attempt++) {
        for (int axis = 0; axis < cover->axis_count; axis++)
            if (axis != a && axis != b)
                choose(cover, axis, suggest(cover, attempt, axis));
        if (is_legal(cover))
            return true;
    }
    return false;
}

static int new_pairs(const Cover *cover, int axis, int value)
{
    int count = 0;
    for (int other = 0; other < cover->axis_count; other++)
        count += other != axis && !cover->met[axis][value][other][cover->chosen[other]];
    return count;
}

/* Moves one axis to the legal value that makes the most new pairs; among equals, to any. */
static void improve(Cover *cover, int axis)
{
    int order[MAX_VALUES], count = cover->axes[axis].count, best = cover->chosen[axis], most = -1;
    random_order(&cover->random, order, count);
    for (int i = 0; i < count; i++) {
        int gain = new_pairs(cover, axis, order[i]);
        choose(cover, axis, order[i]);
        if (gain > most && is_legal(cover)) {
            most = gain;
            best = order[i];
        }
    }
    choose(cover, axis, best);
}

static void add_spec(Cover *cover, Specs *specs, int a, int b)
{
    int order[MAX_AXES], count = cover->axis_count;
    for (int pass = 0; pass < 2; pass++) {
        random_order(&cover->random, order, count);
        for (int i = 0; i < count; i++)
            if (order[i] != a && order[i] != b)
                improve(cover, order[i]);
    }
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            cover->met[i][cover->chosen[i]][j][cover->chosen[j]] = true;
    if (cover->earlier_count < REMEMBERED)
        memcpy(cover->earlier[cover->earlier_count++], cover->chosen, sizeof cover->chosen);
    specs_add(specs, &cover->spec);
}

static void cover_axes(Cover *cover, Specs *specs, int a, int b)
{
    for (int i = 0; i < cover->axes[a].count; i++)
        for (int j = 0; j < cover->axes[b].count; j++) {
            choose(cover, a, i);
            choose(cover, b, j);
            if (!cover->met[a][i][b][j] && complete(cover, a, b))
                add_spec(cover, specs, a, b);
        }
}

static void cross_family(Specs *specs, int family)
{
    Axis axes[MAX_AXES];
    int count = read_axes(families[family]->crossed, axes), combinations = 1;
    for (int axis = 0; axis < count; axis++)
        combinations *= axes[axis].count;
    for (int combination = 0; combination < combinations; combination++) {
        Spec spec = {.family = family};
        for (int axis = 0, rest = combination; axis < count; rest /= axes[axis++].count)
            spec_set(&spec, axes[axis].name, axes[axis].values[rest % axes[axis].count]);
        if (spec_allowed(&spec))
            specs_add(specs, &spec);
    }
}

void cover_family(Specs *specs, int family, uint64_t seed)
{
    AUTO_FREE Cover *cover = NEW(Cover, 1);
    cover->axis_count = family_axes(family, cover->axes);
    cover->random.state = seed * FAMILY_COUNT + family;
    cover->spec.family = family;
    /* Each second pass has more earlier specs to draw on. */
    for (int pass = 0; pass < 4; pass++) {
        cover->within_cub = pass < 2;
        for (int a = 0; a < cover->axis_count; a++)
            for (int b = a + 1; b < cover->axis_count; b++)
                cover_axes(cover, specs, a, b);
    }
    if (families[family]->crossed)
        cross_family(specs, family);
}
