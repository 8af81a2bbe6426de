/* A cubin is an ELF file. Its section .nv.info is a list of attributes, each a form, a name and 16 bits. In
 * one form those are the size of a body, which here is a symbol's number and a value. */
#include "server/compiler/worker/cubin_usage.h"

#include <elf.h>

enum { FORM_SIZED = 4, ATTRIBUTE_STACK = 0x12, ATTRIBUTE_REGISTERS = 0x2F };

static const Elf64_Shdr *find_section(const char *cubin, const char *prefix, const char *rest)
{
    const Elf64_Ehdr *file = (const Elf64_Ehdr *)cubin;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(cubin + file->e_shoff);
    for (size_t i = 0; i < file->e_shnum; i++) {
        const char *name = cubin + sections[file->e_shstrndx].sh_offset + sections[i].sh_name;
        if (coop_starts_with(name, prefix) && strcmp(name + strlen(prefix), rest) == 0)
            return &sections[i];
    }
    return NULL;
}

static uint32_t attribute_of(const char *cubin, const char *symbol, uint8_t wanted)
{
    const Elf64_Shdr *info = find_section(cubin, ".nv.info", "");
    const Elf64_Shdr *symbols = find_section(cubin, ".symtab", "");
    const Elf64_Shdr *names = find_section(cubin, ".strtab", "");
    for (size_t at = 0; info && symbols && names && at < info->sh_size;) {
        const struct {
            uint8_t form, name;
            uint16_t size;
            uint32_t symbol, value;
        } *attribute = (const void *)(cubin + info->sh_offset + at);
        at += sizeof(uint32_t) + (attribute->form == FORM_SIZED ? attribute->size : 0);
        if (attribute->form != FORM_SIZED || attribute->name != wanted)
            continue;
        const Elf64_Sym *owner = (const Elf64_Sym *)(cubin + symbols->sh_offset) + attribute->symbol;
        if (strcmp(cubin + names->sh_offset + owner->st_name, symbol) == 0)
            return attribute->value;
    }
    return 0;
}

Usage cubin_usage(const char *cubin, const char *symbol)
{
    /* From sm_90 on, the section also counts what the driver keeps for itself. */
    enum { RESERVED_SHARED = 1024 };
    static const char MARK[] = ".nv.reservedSmem.";
    const Elf64_Shdr *shared = find_section(cubin, ".nv.shared.", symbol);
    const Elf64_Shdr *names = find_section(cubin, ".strtab", "");
    bool reserves = names && memmem(cubin + names->sh_offset, names->sh_size, MARK, sizeof MARK - 1);
    uint64_t reserved = reserves ? RESERVED_SHARED : 0;
    uint32_t stack = attribute_of(cubin, symbol, ATTRIBUTE_STACK);
    return (Usage){
        .registers = attribute_of(cubin, symbol, ATTRIBUTE_REGISTERS),
        .local_bytes = stack == UINT32_MAX ? 0 : stack, /* that of a recursion is not known */
        .shared_bytes = shared && shared->sh_size > reserved ? shared->sh_size - reserved : 0,
    };
}
