/* Preloaded into a daemon that runs under qemu-user. The kernel cannot start an aarch64 program unless the
 * whole machine has a binfmt handler, so this starts each worker under the emulator, too. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { OWN_WORDS = 6, MOST_WORDS = 32 };

/* Read early, since libuv replaces the environment before it calls execvp. */
static char *emulator, *root;

__attribute__((constructor)) static void read_settings(void)
{
    emulator = getenv("EMULATOR");
    root = getenv("QEMU_LD_PREFIX");
}

int execvp(const char *file, char *const argv[])
{
    char program[PATH_MAX];
    if (!emulator || !realpath(file, program))
        return -1;
    char *words[MOST_WORDS] = {emulator, "-L", root, "-0", argv[0], program};
    for (size_t i = 1; argv[i] && OWN_WORDS + i < MOST_WORDS; i++)
        words[OWN_WORDS + i - 1] = argv[i];
    return execv(emulator, words);
}
