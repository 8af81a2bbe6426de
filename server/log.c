#include "server/log.h"

#include "proto/host/files.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { LONGEST_MESSAGE = 1000 };

static void write_line(const char *level, const char *format, va_list arguments)
{
    int saved = errno;
    char message[LONGEST_MESSAGE];
    vsnprintf(message, sizeof message, format, arguments);

    char line[4 * LONGEST_MESSAGE + 32];
    size_t size = (size_t)snprintf(line, sizeof line, "coopd: %s", level);
    for (const unsigned char *c = (const unsigned char *)message; *c; c++) {
        if (*c < 0x20 || *c == 0x7F)
            size += (size_t)snprintf(line + size, sizeof line - size, "\\x%02x", *c);
        else
            line[size++] = (char)*c;
    }
    line[size++] = '\n';
    /* One write, so that lines from several threads and processes do not interleave. */
    coop_write_all(STDERR_FILENO, line, size);
    errno = saved;
}

#define DEFINE_LEVEL(name, level)                                                                            \
    void name(const char *format, ...)                                                                       \
    {                                                                                                        \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        write_line(level, format, arguments);                                                                \
        va_end(arguments);                                                                                   \
    }

DEFINE_LEVEL(log_info, "")
DEFINE_LEVEL(log_warning, "warning: ")
DEFINE_LEVEL(log_error, "error: ")

void log_signal(const char *who, int pid, int number)
{
    static const char *const names[] = {
        [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",   [SIGHUP] = "SIGHUP",
        [SIGILL] = "SIGILL",   [SIGINT] = "SIGINT",   [SIGKILL] = "SIGKILL", [SIGSEGV] = "SIGSEGV",
        [SIGSYS] = "SIGSYS",   [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU", [SIGXFSZ] = "SIGXFSZ",
    };
    const char *name = (size_t)number < COUNT_OF(names) && names[number] ? names[number] : "a signal";
    log_warning("%s (process %d) was ended by %s: %s", who, pid, name, strsignal(number));
}
