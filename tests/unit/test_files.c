/* Descriptors, as a process that starts a daemon or a worker leaves them. */
#include "proto/host/files.h"
#include "tests/unit/suite.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* More than one read of the listing returns. Check's own descriptors are below KEPT. */
enum { KEPT = 40, LIMIT = 600 };

START_TEST(all_from_the_lowest_are_closed_even_in_a_full_table)
{
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}), 0);
    while (dup(STDERR_FILENO) >= 0) {
    }
    coop_close_from(KEPT + 1);
    for (int fd = STDERR_FILENO; fd < LIMIT; fd++)
        ck_assert_int_eq(fcntl(fd, F_GETFD) >= 0, fd <= KEPT);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, all_from_the_lowest_are_closed_even_in_a_full_table);
}
