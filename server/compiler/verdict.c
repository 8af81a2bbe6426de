#include "server/compiler/verdict.h"

#include "proto/utf8.h"
#include "server/compiler/message.h"

#include <string.h>

enum { LONGEST_QUOTE = 400 };

void verdict_stale(Verdict *verdict)
{
    *verdict = (Verdict){.outcome = OUTCOME_CANCELLED, .stale = true};
    coop_fail(&verdict->problem, COOP_CODE_BUSY, "the toolkit's files are being changed; try again shortly");
}

/* Quotes the first line of the log that reports an error. */
static void fail_with_log(CoopProblem *problem, CoopCode code, const char *what, const char *log)
{
    const char *line = strcasestr(log, "error");
    line = line ? line : log;
    while (line > log && line[-1] != '\n')
        line--;
    size_t length = strcspn(line, "\n");
    coop_fail(problem, code, "%s: %.*s", what, length < LONGEST_QUOTE ? (int)length : LONGEST_QUOTE, line);
    problem->log = strdup(log);
    if (problem->log)
        coop_utf8_repair(problem->log);
}

static void read_failure(Verdict *verdict, JobKind kind, uint32_t status, const PoolConfig *config)
{
    CoopProblem *problem = &verdict->problem;
    const char *log = verdict->result.log;
    if (status == JOB_STALE)
        verdict_stale(verdict);
    else if (status == JOB_OUT_OF_MEMORY)
        coop_fail(problem, COOP_CODE_WORKER_DIED, "the compiler ran out of its %llu MiB (--compile-memory)",
                  (unsigned long long)config->profiles.job_memory >> 20);
    else if (status == JOB_LINK_FAILED)
        fail_with_log(problem, COOP_CODE_LINK_FAILED, "the code does not link", log);
    else if (status == JOB_COMPILE_FAILED && kind == JOB_LINK)
        fail_with_log(problem, COOP_CODE_COMPILE_FAILED, "the code does not compile", log);
    else if (status == JOB_COMPILE_FAILED)
        fail_with_log(problem, COOP_CODE_INTERNAL, "a valid request did not compile, which is a bug in coopd",
                      log);
    else
        fail_with_log(problem, COOP_CODE_INTERNAL, "the worker failed", log);
}

static void read_reply(Verdict *verdict, JobKind kind, const CoopBytes *reply, const PoolConfig *config)
{
    MessageReader reader = message_read(reply);
    JobReport report = {0};
    message_take_struct(&reader, &report, sizeof report);
    verdict->result.log = message_take(&reader, NULL);
    verdict->result.layout = message_take(&reader, NULL);
    verdict->result.kernels = message_take(&reader, NULL);
    verdict->result.payload = message_take(&reader, &verdict->result.payload_size);
    if (reader.failed) {
        verdict->outcome = OUTCOME_DIED;
        coop_fail(&verdict->problem, COOP_CODE_WORKER_DIED,
                  "the worker died: it crashed, was killed, or passed its %llu MiB (--compile-memory)",
                  (unsigned long long)config->profiles.job_memory >> 20);
    } else if (report.status == JOB_DONE) {
        verdict->outcome = OUTCOME_OK;
    } else {
        read_failure(verdict, kind, report.status, config);
    }
    verdict->no_room = kind == JOB_COMPILE && report.status == JOB_NO_ROOM;
    verdict->pch_fallback = report.pch_fallback != 0;
}

void verdict_read(Verdict *verdict, JobKind kind, ChannelEnd end, const CoopBytes *reply,
                  const PoolConfig *config)
{
    *verdict = (Verdict){.outcome = end == CHANNEL_TIMED_OUT ? OUTCOME_TIMEOUT : OUTCOME_FAILED};
    if (end == CHANNEL_CLOSED)
        read_reply(verdict, kind, reply, config);
    else if (end == CHANNEL_TIMED_OUT)
        coop_fail(&verdict->problem, COOP_CODE_TIMED_OUT,
                  "the job passed its limit of %g s (--compile-timeout)", (double)config->timeout_ms / 1000);
    else if (end == CHANNEL_TOO_LARGE)
        coop_fail(&verdict->problem, COOP_CODE_LIMIT_EXCEEDED, "the result is larger than 64 MiB");
    else
        coop_fail_memory(&verdict->problem);
}
