/* The small readers of text. */
#include "proto/quantity.h"
#include "proto/space.h"
#include "server/compiler/worker/ptx_prune.h"
#include "tests/unit/suite.h"

enum { REFUSED = -1 };

static const struct {
    bool (*parse)(const char *text, uint64_t *value);
    const char *text;
    int64_t value;
} quantities[] = {
    {coop_size_parse, "4096", 4096},           {coop_size_parse, "256mb", 256 << 20},
    {coop_size_parse, " 1.5 GiB ", 3LL << 29}, {coop_size_parse, "1,5G", REFUSED},
    {coop_size_parse, "-1", REFUSED},          {coop_size_parse, "99999999999999999999T", REFUSED},
    {coop_size_parse, "G", REFUSED},           {coop_duration_parse, "30", 30000},
    {coop_duration_parse, "250ms", 250},       {coop_duration_parse, "10 min", 600000},
    {coop_duration_parse, "7d", 604800000},    {coop_duration_parse, "nan", REFUSED},
    {coop_duration_parse, "", REFUSED},
};

START_TEST(quantities_are_read_as_people_write_them)
{
    uint64_t value = 0;
    ck_assert_int_eq(quantities[_i].parse(quantities[_i].text, &value) ? (int64_t)value : REFUSED,
                     quantities[_i].value);
}
END_TEST

static const struct {
    const char *ptx;
    bool dropped;
} variables[] = {
    {".weak .global .align 4 .u32 _ZN3cub1xE = 32;\n", true},
    {".global .align 1 .b8 _ZN14_INTERNAL_00_k4cuda3std1xE[1];", true},
    {".global .u8 _ZN12_GLOBAL__N_14coop1xE = 1;\n", true},
    {".weak .global .u32 _ZN3cub1xE;\nmov.u64 %rd1, _ZN3cub1xE;\n", false},
    {".weak .global .u32 _ZN3cub1xE;\n.visible .global .u64 mine = generic(_ZN3cub1xE);\n", false},
    {".visible .global .u32 _ZN3cub1xE;\n", false},
    {".weak .global .u32 _ZN5cubic1xE;\n", false},
    {".weak .global .u32 _ZN4mineIN3cub1AEE1xE;\n", false},
    {".global .b8 _ZN3cub1xE[2] = {1,\n2};\n", false},
    {"\n.global .u32 _ZN99_INTERNAL_;\n\n", false},
};

START_TEST(only_unused_library_variables_are_pruned)
{
    AUTO_BYTES CoopBytes pruned = {0};
    ptx_prune(variables[_i].ptx, &pruned);
    ck_assert_str_eq(coop_bytes_text(&pruned), variables[_i].dropped ? "" : variables[_i].ptx);
}
END_TEST

static const char *const spaced[][2] = {
    {"", ""}, {" \t\r\n", ""}, {"a", "a"}, {"\n a b\t\r\n", "a b"}, {" \xC2\xA0 ", "\xC2\xA0"},
};

START_TEST(only_the_space_around_text_is_trimmed)
{
    AUTO_FREE char *text = strdup(spaced[_i][0]);
    ck_assert_int_eq(coop_is_blank(text), !*spaced[_i][1]);
    ck_assert_str_eq(coop_trim(text), spaced[_i][1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_the_space_around_text_is_trimmed, 0, COUNT_OF(spaced));
    tcase_add_loop_test(tests, quantities_are_read_as_people_write_them, 0, COUNT_OF(quantities));
    tcase_add_loop_test(tests, only_unused_library_variables_are_pruned, 0, COUNT_OF(variables));
}
