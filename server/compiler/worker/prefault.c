#include "server/compiler/worker/prefault.h"

#include <link.h>
#include <linux/mman.h>
#include <malloc.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A small job's heap grows by about JOB_HEAP. A job that arrives waits for one STEP at most. */
enum { JOB_HEAP = 8 << 20, STEP = 256 << 10 };

static uintptr_t heap_start;

__attribute__((constructor)) static void note_heap_start(void)
{
    heap_start = (uintptr_t)sbrk(0);
}

static void populate(uintptr_t begin, uintptr_t end, int job_fd)
{
    struct pollfd job = {job_fd, POLLIN, 0};
    for (begin &= -(uintptr_t)getpagesize(); begin < end && poll(&job, 1, 0) == 0; begin += STEP)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as integers */
        madvise((void *)begin, end - begin < STEP ? end - begin : STEP, MADV_POPULATE_WRITE);
}

static int populate_variables(struct dl_phdr_info *library, size_t size, void *job_fd)
{
    (void)size;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t begin = library->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            populate(begin, begin + segment->p_memsz, *(int *)job_fd);
    }
    return 0;
}

void prefault_until_readable(int job_fd)
{
    /* What is freed stays in the heap, and so is not faulted in again. */
    mallopt(M_TRIM_THRESHOLD, 4 * JOB_HEAP);
    mallopt(M_MMAP_THRESHOLD, 2 * JOB_HEAP);
    void *volatile room = malloc(JOB_HEAP);
    free(room);
    populate(heap_start, (uintptr_t)sbrk(0), job_fd);
    dl_iterate_phdr(populate_variables, &job_fd);
}
