/* The shared tier's settings, seals and leases. tests/cluster has the stores that need a server. */
#include "tests/unit/suite.h"

#include "proto/host/files.h"
#include "proto/host/store.h"
#include "server/cache/shared/redis_router.h"
#include "server/cache/shared/seal.h"
#include "server/cache/shared/store.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEY_A "aaaaaaaaaaaaaaaa"
#define KEY_B "bbbbbbbbbbbbbbbb"
#define AUTO_TIER AUTO(free_tier)

static char home[] = "/tmp/coopd-shared-XXXXXX";
static char url[sizeof home + 16];

static void enter_home(void)
{
    ck_assert(mkdtemp(home) && chdir(home) == 0);
    snprintf(url, sizeof url, "file://%s/store", home);
    clearenv();
    ck_assert(coop_publish_file("keys", KEY_A, strlen(KEY_A)));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_home(void)
{
    nftw(home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void free_tier(Tier **tier)
{
    if (*tier)
        (*tier)->free(*tier);
}

static Tier *open_tier(const char *at, bool read_only, CoopProblem *problem)
{
    SharedConfig config = {at, "keys", .read_only = read_only, .timeout_ms = 60000, .wait_ms = 600000};
    return shared_tier_new(&config, problem);
}

static Tier *start_node(bool read_only)
{
    CoopProblem problem = {0};
    Tier *tier = open_tier(url, read_only, &problem);
    ck_assert_msg(tier, "%s", problem.detail);
    return tier;
}

static CoopRecord *sample(uint8_t number)
{
    return coop_record_new(&(CoopIdentity){.request = {{number}}, .producer = {13, 0}}, "{}", "code", 4);
}

/* URLs */

static const char *const SHOWN_URLS[][2] = {
    {"redis://cache", "redis://cache"},
    {" REDIS://cache:6380/2/\r\n", "redis://cache:6380/2"},
    {"valkey://me:hush@a:1, b:2,[::1]:3?prefix=x", "valkey://a:1, b:2,[::1]:3"},
    {"redis://:hush/hush#?hush@hush@cache", "redis://cache"},
    {"https://me:hush@cache/a/?signature=hush", "https://cache/a"},
    {"s3://bucket/a b/?Region=eu-west-1&endpoint=http://127.0.0.1:1/", "s3://bucket/a b"},
    {"file://localhost/mnt/me@home/", "file://localhost/mnt/me@home"},
};

START_TEST(a_url_is_shown_without_its_secrets)
{
    CoopProblem problem = {0};
    AUTO_TIER Tier *tier = open_tier(SHOWN_URLS[_i][0], false, &problem);
    ck_assert_msg(tier, "%s", problem.detail);
    AUTO_JSON_WRITER CoopJsonWriter json = coop_json_start();
    tier->describe(tier, &json, json.root);
    ck_assert_str_eq(coop_json_text(json.root, "url"), SHOWN_URLS[_i][1]);
}
END_TEST

static const char *const BAD_URLS[][2] = {
    {"", "expected a URL"},
    {"/mnt/coopd", "file:///DIRECTORY"},
    {"cache:6379", "redis://HOST"},
    {"memcached://:hush@cache", "memcached:// is unknown"},
#ifndef HAVE_HIREDIS_SSL
    {"rediss://:hush@cache", "rediss:// needs TLS"},
    {"valkeys://:hush@cache", "valkeys:// needs TLS"},
#endif
    {"redis://", "expected a host"},
    {"redis://me:hush", "port from 1 to 65535"},
    {"redis://a,b:65536", "host 2"},
    {"redis://a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a", "at most 16"},
    {"redis://cache/team", "database number"},
    {"redis://cache?password=hush", "only prefix=VALUE"},
    {"redis://cache?prefix=a&prefix=b", "twice"},
    {"redis://cache?prefix={a}", "braces"},
    {"redis://:hush%0d%0a@cache", "control character"},
    {"redis://:hush%00@cache", "%00"},
    {"redis://ca\nche", "control character"},
    {"http:///cache", "needs a host"},
    {"http://me:hush/hush@cache", "ambiguous"},
    {"http://me:hush/cache", "malformed: its port"},
    {"http://cache/a b", "%20"},
    {"http://cache/a#b", "%23"},
    {"s3://me:hush@bucket", "not from the URL"},
    {"s3://host:9000/bucket", "?endpoint="},
    {"s3://bucket?endpoint=host:9000", "endpoint must be"},
    {"s3://bucket?endpoint=file:///tmp", "endpoint must be"},
    {"s3://bucket?region=a.b/c", "region"},
    {"s3://bucket?region=a:b", "region"},
    {"s3://bucket?region=01234567890123456789012345678901234567890123456789012345678901234", "at most 64"},
    {"file://mnt/coopd", "three slashes"},
    {"file:///mnt?size=1", "takes nothing"},
};

START_TEST(a_bad_url_is_refused_with_the_cause_and_no_secret)
{
    CoopProblem problem = {0};
    ck_assert_ptr_null(open_tier(BAD_URLS[_i][0], false, &problem));
    ck_assert_msg(strstr(problem.detail, BAD_URLS[_i][1]) && !strstr(problem.detail, "hush"), "%s",
                  problem.detail);
}
END_TEST

START_TEST(slots_and_addresses_follow_the_cluster_specification)
{
    ck_assert_uint_eq(redis_key_slot("123456789"), 0x31C3);
    RedisAddress address;
    ck_assert(redis_address_parse("[::1]", &address));
    ck_assert(redis_address_equal(&address, &(RedisAddress){"::1", 6379}));
    ck_assert(redis_address_parse("fe80::2:7001", &address));
    ck_assert(redis_address_equal(&address, &(RedisAddress){"fe80::2", 7001}));
    ck_assert(redis_address_parse(":7002", &address));
    ck_assert(redis_address_equal(&address, &(RedisAddress){"", 7002}));
}
END_TEST

/* Files of secrets */

static Secrets *read_secrets(const char *keys, const char *credentials, CoopProblem *problem)
{
    const char *text = keys ? keys : credentials;
    ck_assert_ptr_nonnull(text);
    ck_assert(coop_publish_file("secrets", text, strlen(text)));
    return secrets_new(&(SecretSources){keys ? "secrets" : NULL, keys ? NULL : "secrets", "", "", true},
                       problem);
}

static const char *const KEY_FILES[] = {
    KEY_A "\n" KEY_B,
    "\xEF\xBB\xBF" KEY_A "\r\n" KEY_B "\r\n",
    "# new\r  " KEY_A "\t\r\r# old\r" KEY_B "\n\n",
};

START_TEST(a_key_file_reads_the_same_however_it_was_saved)
{
    Secrets *secrets = read_secrets(KEY_FILES[_i], NULL, &(CoopProblem){0});
    SealKeys keys;
    secrets_copy_keys(secrets, &keys);
    secrets_free(secrets);
    ck_assert_uint_eq(keys.count, 2);
    ck_assert_str_eq(keys.keys[0], KEY_A);
    ck_assert_str_eq(keys.keys[1], KEY_B);
}
END_TEST

static const char *const CREDENTIAL_FILES[] = {
    "username=me\npassword=a=b#=",
    "\xEF\xBB\xBF# ours\r\n User = me \r\nPASSWORD = \"a=b#=\"\r\n",
    "export AWS_ACCESS_KEY_ID=me\nexport AWS_SECRET_ACCESS_KEY='a=b#='\n",
    ("; ours\n[default]\nregion = x\naws_access_key_id = me\naws_secret_access_key = a=b#=\n"
     "[other]\naws_access_key_id = you\naws_session_token = theirs\n"),
};

START_TEST(a_credentials_file_reads_the_same_however_it_was_saved)
{
    setenv("AWS_ACCESS_KEY_ID", "the file wins", true);
    Secrets *secrets = read_secrets(NULL, CREDENTIAL_FILES[_i], &(CoopProblem){0});
    Credentials credentials;
    secrets_copy_credentials(secrets, &credentials);
    secrets_free(secrets);
    ck_assert_str_eq(credentials.user, "me");
    ck_assert_str_eq(credentials.password, "a=b#=");
    ck_assert_str_eq(credentials.token, "");
}
END_TEST

#define THREE_KEYS KEY_A "\n" KEY_A "\n" KEY_A "\n"

static const char *const BAD_FILES[][3] = {
    {"", NULL, "no key"},
    {KEY_A "\r\nhush", NULL, "line 2 is not a key"},
    {"\xFF\xFEhush" KEY_A, NULL, "UTF-16"},
    {THREE_KEYS THREE_KEYS THREE_KEYS, NULL, "more than 8"},
    {NULL, "hush\n", "line 1 is not NAME = VALUE"},
    {NULL, "hush==\n", "sets no username"},
    {NULL, "[other]\npassword=hush\n", "[default]"},
    {NULL, "token=hush\x1b!", "control character"},
};

START_TEST(a_bad_file_is_refused_with_the_cause_and_no_secret)
{
    CoopProblem problem = {0};
    ck_assert_ptr_null(read_secrets(BAD_FILES[_i][0], BAD_FILES[_i][1], &problem));
    ck_assert_msg(strstr(problem.detail, BAD_FILES[_i][2]) && !strstr(problem.detail, "hush"), "%s",
                  problem.detail);
}
END_TEST

/* Seals */

static bool opens(const SealKeys *keys, const char *data, size_t size, const CoopDigest *key)
{
    AUTO_BYTES CoopBytes value = {0};
    coop_bytes_append(&value, data, size);
    const char *damage = NULL;
    AUTO_RECORD CoopRecord *record = seal_open(keys, &value, key, &damage);
    ck_assert(!record != !damage);
    return record;
}

START_TEST(no_changed_bit_and_no_cut_passes_a_seal)
{
    static const SealKeys keys = {1, {KEY_A}};
    AUTO_RECORD CoopRecord *record = sample(1);
    AUTO_BYTES CoopBytes value = {0};
    ck_assert(seal_record(&keys, record, &value));
    ck_assert(opens(&keys, value.data, value.size, &record->key));
    for (size_t bit = 0; bit < 8 * value.size; bit++) {
        value.data[bit / 8] ^= (char)(1 << bit % 8);
        ck_assert(!opens(&keys, value.data, value.size, &record->key));
        value.data[bit / 8] ^= (char)(1 << bit % 8);
    }
    for (size_t size = 0; size < value.size; size++) {
        ck_assert(!opens(&keys, value.data, size, &record->key));
        ck_assert(opens(&(SealKeys){0}, value.data, size, &record->key) == (size == record->size));
    }
}
END_TEST

/* Leases */

static TierOutcome ask(Tier *tier, const CoopRecord *wanted, uint64_t waited_ms)
{
    TierQuery query = {.has_key = true, .key = wanted->key, .will_compile = true, .waited_ms = waited_ms};
    AUTO_RECORD CoopRecord *found = NULL;
    return tier->get(tier, &query, &found);
}

static TierOutcome ask_until_settled(Tier *tier, const CoopRecord *wanted)
{
    TierOutcome outcome;
    while ((outcome = ask(tier, wanted, 0)) == TIER_PENDING)
        usleep(1000);
    return outcome;
}

static char *lease_path(const CoopRecord *record)
{
    AUTO_FREE char *path = coop_cache_record_path("store", &record->key);
    return coop_format("%s.tmp-lease", path);
}

START_TEST(the_second_node_waits_for_the_first)
{
    AUTO_TIER Tier *first = start_node(false), *second = start_node(_i);
    AUTO_RECORD CoopRecord *record = sample(1), *other = sample(2);
    ck_assert_int_eq(ask(first, record, 0), TIER_MISS);
    ck_assert_int_eq(ask(first, record, 0), TIER_MISS);
    ck_assert_int_eq(ask(second, record, 0), TIER_PENDING);
    ck_assert_int_eq(ask(second, record, 600000), TIER_MISS);
    ck_assert_int_eq(ask(second, other, 0), TIER_MISS);
    ck_assert(first->put(first, record));
    ck_assert_int_eq(ask(second, record, 0), TIER_HIT);
}
END_TEST

START_TEST(a_read_only_node_writes_nothing)
{
    AUTO_TIER Tier *reader = start_node(true);
    AUTO_RECORD CoopRecord *record = sample(1);
    ck_assert_int_eq(ask(reader, record, 0), TIER_MISS);
    ck_assert(!reader->put && access("store", F_OK) != 0);
}
END_TEST

START_TEST(an_abandoned_lease_passes_on_and_a_stopping_node_lets_go)
{
    AUTO_TIER Tier *first = start_node(false);
    Tier *second = start_node(false);
    AUTO_RECORD CoopRecord *record = sample(1);
    AUTO_FREE char *lease = lease_path(record);
    ck_assert_int_eq(ask(first, record, 0), TIER_MISS);
    first->abandon(first, &record->key);
    ck_assert_int_eq(ask_until_settled(second, record), TIER_MISS);
    ck_assert_int_eq(access(lease, F_OK), 0);
    second->free(second);
    ck_assert_int_ne(access(lease, F_OK), 0);
}
END_TEST

START_TEST(a_living_holder_renews_its_lease)
{
    AUTO_TIER Tier *first = start_node(false), *second = start_node(true);
    AUTO_RECORD CoopRecord *record = sample(1);
    AUTO_FREE char *lease = lease_path(record);
    ck_assert_int_eq(ask(first, record, 0), TIER_MISS);
    ck_assert_int_eq(utimensat(AT_FDCWD, lease, (struct timespec[2]){0}, 0), 0);
    while (ask(second, record, 0) != TIER_PENDING)
        usleep(10000);
}
END_TEST

START_TEST(a_lease_from_the_past_or_the_future_is_taken_over)
{
    AUTO_TIER Tier *first = start_node(false), *second = start_node(false);
    AUTO_RECORD CoopRecord *record = sample(1);
    AUTO_FREE char *lease = lease_path(record);
    AUTO_FREE char *folder = strndup(lease, (size_t)(strrchr(lease, '/') - lease));
    struct timespec renewed = {.tv_sec = time(NULL) + (_i ? 3600 : -5)};
    ck_assert(coop_make_directories(folder, 0777) && coop_publish_file(lease, "", 0));
    ck_assert_int_eq(utimensat(AT_FDCWD, lease, (struct timespec[]){renewed, renewed}, 0), 0);
    ck_assert_int_eq(ask(first, record, 0), TIER_MISS);
    ck_assert_int_eq(ask(second, record, 0), TIER_PENDING);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_home, remove_home);
    tcase_add_loop_test(tests, a_url_is_shown_without_its_secrets, 0, COUNT_OF(SHOWN_URLS));
    tcase_add_loop_test(tests, a_bad_url_is_refused_with_the_cause_and_no_secret, 0, COUNT_OF(BAD_URLS));
    tcase_add_test(tests, slots_and_addresses_follow_the_cluster_specification);
    tcase_add_loop_test(tests, a_key_file_reads_the_same_however_it_was_saved, 0, COUNT_OF(KEY_FILES));
    tcase_add_loop_test(tests, a_credentials_file_reads_the_same_however_it_was_saved, 0,
                        COUNT_OF(CREDENTIAL_FILES));
    tcase_add_loop_test(tests, a_bad_file_is_refused_with_the_cause_and_no_secret, 0, COUNT_OF(BAD_FILES));
    tcase_add_test(tests, no_changed_bit_and_no_cut_passes_a_seal);
    tcase_add_loop_test(tests, the_second_node_waits_for_the_first, 0, 2);
    tcase_add_test(tests, a_read_only_node_writes_nothing);
    tcase_add_test(tests, an_abandoned_lease_passes_on_and_a_stopping_node_lets_go);
    tcase_add_test(tests, a_living_holder_renews_its_lease);
    tcase_add_loop_test(tests, a_lease_from_the_past_or_the_future_is_taken_over, 0, 2);
}
