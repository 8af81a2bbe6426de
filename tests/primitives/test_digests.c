/* Packs are found by the request digest, so these values may never change. */
#include "server/compiler/toolchain.h"
#include "server/primitives/family.h"
#include "server/primitives/primitives.h"
#include "tests/unit/suite.h"

#include <string.h>

#define SHAPE "'dtype': 'int32', 'block_dim': 128"

static const struct {
    const char *fields;
    const char *digest;
} released[] = {
    {SHAPE ", 'op': 'load'", "ef37c2362c32"},
    {SHAPE ", 'op': 'store', 'algorithm': 'transpose', 'with': ['offset', 'valid_items']", "987170255dd4"},
    {SHAPE ", 'op': 'reduce', 'operator': 'max', 'broadcast': false, 'algorithm': 'raking'", "afbf3be50f79"},
    {SHAPE ", 'op': 'inclusive_scan', 'operator': {'symbol': 'f'}, 'symbol': 'g', 'abi': 'numba'",
     "509f21ff23ff"},
    {SHAPE ", 'op': 'exclusive_scan', 'storage': 'caller', 'auto_sync': false", "eff761a6e19c"},
    {SHAPE ", 'op': 'reduce_batched', 'group': 'warp', 'warp_width': 8, 'layout': 'blocked'", "dfad217273e8"},
    {SHAPE ", 'op': 'exchange', 'mode': 'striped_to_blocked', 'items_per_thread': 4", "dcc6333b1f8a"},
    {SHAPE ", 'op': 'shuffle', 'mode': 'rotate'", "11741688a969"},
    {SHAPE ", 'op': 'adjacent_difference'", "935071b38e84"},
    {SHAPE ", 'op': 'discontinuity'", "9c57a1894378"},
    {SHAPE ", 'op': 'merge_sort', 'descending': true, 'value_dtype': {'size': 12, 'align': 4}",
     "b6068413cf73"},
    {SHAPE ", 'op': 'radix_sort', 'with': ['end_bit', 'begin_bit']", "a6810cfa263c"},
    {SHAPE ", 'op': 'radix_rank', 'radix_bits': 5", "aab807edc700"},
    {SHAPE ", 'op': 'topk'", "d83eb4994d19"},
    {SHAPE ", 'op': 'histogram', 'bins': 10, 'counter_dtype': 'int64'", "789b593d27ff"},
    {SHAPE ", 'op': 'run_length_decode', 'decoded_items_per_thread': 1", "86981b6996ff"},
    {SHAPE ", 'op': 'arg_reduce', 'operator': 'min', 'with': ['indices']", "20c8ec32c30a"},
    {SHAPE ", 'op': 'sort', 'comparator': {'symbol': 'f', 'state': true}", "7f33dd577861"},
    {SHAPE ", 'op': 'select', 'mode': 'partition', 'value_dtype': 'int64'", "b2b6724e3d70"},
    {SHAPE ", 'op': 'reduce_by_key', 'value_dtype': 'float32'", "d036c89b6855"},
    {SHAPE ", 'op': 'grid_prefix'", "9effaf953128"},
    {"'op': 'next_tile', 'block_dim': 128", "72e3d9fa37f8"},
    {SHAPE ", 'op': 'sum', 'group': 'warps', 'warps_per_group': 2, 'first_barrier': 3", "2127f4a3ae5c"},
    {SHAPE ", 'op': 'sum', 'group': 'cluster', 'cluster_dim': [2, 2]", "1da3b964cdc4"},
    {SHAPE ", 'op': 'inclusive_sum', 'reverse': true, 'with': ['heads']", "5e4d460f5d35"},
    {SHAPE ", 'op': 'topk', 'sorted': true", "e481b9482fea"},
    {SHAPE ", 'op': 'load', 'memory_dtype': 'int8', 'addressing': 'group', 'with': ['stride']",
     "65102c197c42"},
    {SHAPE ", 'op': 'load', 'implementation': 'auto', 'checks': 'trap'", "ef37c2362c32"},
    {SHAPE ", 'op': 'load', 'implementation': 'cub'", "ba128f74c98b"},
    {SHAPE ", 'op': 'load', 'checks': 'explain'", "f11b19c62198"},
    {SHAPE ", 'op': 'load', 'aligned': true", "4af55034016e"},
    {"'op': 'elementwise', 'function': 'exp', 'dtype': 'float32', 'group': 'thread'", "c9523eda1e6d"},
    {"'op': 'sum', 'dtype': 'int32', 'group': 'row', 'row_length': 64", "37b41ae8ae4a"},
    {"'op': 'load', 'dtype': 'int32', 'group': 'row', 'row_length': 64, 'min_row_length': 49, 'row_count': "
     "8, "
     "'prechecked': true, 'row_layout': {'method': 'staged', 'threads': 4}",
     "9fc2020fe7d3"},
    {"'op': 'topk', 'dtype': 'float32', 'group': 'row', 'row_length': 64, 'k': 8, 'mode': 'min'",
     "5dd41c77a8bb"},
    {"'op': 'store_sum', 'dtype': 'float32', 'group': 'row', 'row_length': 64, 'k': 8", "eb8ffaee9b74"},
    {SHAPE ", 'op': 'store', 'items_per_thread': 2, 'memory_dtype': 'float4_e2m1fn_x2'", "f4b6b39119d8"},
    {"'dtype': 'half', 'block_dim': [8, 4, 2], 'primitives': [{'op': 'sum'}, {'op': 'load', 'group': "
     "'thread'}]",
     "cb513a597e4f"},
};

static Bundle *parse(const char *fields)
{
    AUTO_FREE char *text = coop_format("{%s}", fields);
    ck_assert_ptr_nonnull(text);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    AUTO_PROBLEM CoopProblem problem = {0};
    AUTO_JSON cJSON *json = coop_json_parse(text, strlen(text), &problem);
    Bundle *bundle = json ? bundle_parse(json, (const char *const[]){NULL}, false, &problem) : NULL;
    ck_assert_msg(bundle, "%s", problem.detail);
    return bundle;
}

START_TEST(a_released_digest_stays)
{
    Bundle *bundle = parse(released[_i].fields);
    CoopHasher hasher = coop_hasher_start("test");
    bundle_hash(bundle, &hasher);
    bundle_free(bundle);
    CoopDigest digest = coop_hasher_finish(&hasher);
    CoopHex hex = coop_digest_hex(&digest);
    ck_assert_msg(strncmp(hex.text, released[_i].digest, 12) == 0, "{%s} gives %.12s", released[_i].fields,
                  hex.text);
}
END_TEST

START_TEST(every_op_has_a_released_digest)
{
    for (const Family *const *family = families; *family; family++) {
        AUTO_FREE char *field = coop_format("'op': '%s'", (*family)->op);
        bool found = false;
        for (size_t i = 0; field && i < COUNT_OF(released); i++)
            found |= strstr(released[i].fields, field) != NULL;
        ck_assert_msg(found, "pin a digest for %s", (*family)->op);
    }
}
END_TEST

START_TEST(a_cub_that_nvrtc_cannot_compile_is_refused)
{
    AUTO_PROBLEM CoopProblem problem = {0};
    Toolchain old = {.cccl = 2003002};
    PlanTarget target = {"sm_80", 80, toolchain_cub_absence(&old), .cub_refusal = COOP_CODE_NO_COMPILER};
    Bundle *bundle = parse(SHAPE ", 'op': 'radix_rank', 'implementation': 'cub'");
    ck_assert_ptr_null(plan_new(bundle, &target, &problem));
    ck_assert_int_eq(problem.code, COOP_CODE_NO_COMPILER);
    ck_assert_ptr_nonnull(strstr(problem.detail, "CUDA 12.5"));
    bundle_free(bundle);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_released_digest_stays, 0, COUNT_OF(released));
    tcase_add_test(tests, every_op_has_a_released_digest);
    tcase_add_test(tests, a_cub_that_nvrtc_cannot_compile_is_refused);
}
