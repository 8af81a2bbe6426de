"""Reads the sections and symbols of a cubin, which is an ELF file."""

import functools
import re
import struct


def _headers(cubin):
    assert cubin[:4] == b"\x7fELF"
    (offset,) = struct.unpack_from("<Q", cubin, 0x28)
    size, count, names = struct.unpack_from("<HHH", cubin, 0x3A)
    return [struct.unpack_from("<IIQQQQ", cubin, offset + i * size) for i in range(count)], names


def _string(table, offset):
    return table[offset : table.index(0, offset)].decode()


def sections(cubin):
    headers, names = _headers(cubin)
    contents = [cubin[start : start + size] for _, _, _, _, start, size in headers]
    return {_string(contents[names], header[0]): data for header, data in zip(headers, contents, strict=True)}


def symbols(cubin):
    parts = sections(cubin)
    return {_string(parts[".strtab"], entry[0]) for entry in struct.iter_unpack("<IBBHQQ", parts[".symtab"])}


def _most(cubin, attribute):
    """Each function has a record of the attribute: its symbol, and a number."""
    pattern = rb"\x04" + re.escape(bytes([attribute])) + rb"\x08\x00.{4}(.{4})"
    return max(
        int.from_bytes(number, "little")
        for number in re.findall(pattern, sections(cubin)[".nv.info"], re.DOTALL)
    )


def registers(cubin):
    """Of the function that uses the most."""
    return _most(cubin, 0x2F)


def stack_bytes(cubin):
    """The local memory of the function that uses the most."""
    return _most(cubin, 0x11)


def is_inlined(cubin, kernels=1):
    """Whether its kernels are all of its code, and have no local memory."""
    entries = struct.iter_unpack("<IBBHQQ", sections(cubin)[".symtab"])
    strings = sections(cubin)[".strtab"]
    functions = [_string(strings, entry[0]) for entry in entries if entry[1] & 15 == 2]
    # ptxas has subroutines of its own, as for a division.
    return sum("__cuda_sm" not in name for name in functions) == kernels and stack_bytes(cubin) == 0


@functools.cache
def param_sizes(cubin, kernel):
    """Each parameter has a record of its place, its offset, and its size in the top 14 bits of a word."""
    records = re.findall(rb"\x04\x17\x0c\x00.{4}(.{8})", sections(cubin)[f".nv.info.{kernel}"], re.DOTALL)
    return [word >> 18 for _, _, word in sorted(struct.unpack("<HHI", each) for each in records)]


def size(read):
    """Of a cubin that is known only by `read`, which gives its first bytes. Its tables come last."""
    segments, parts, _, _, segment_size, segment_count, part_size, part_count = struct.unpack_from(
        "<QQIHHHHH", read(64), 32
    )
    return max(segments + segment_size * segment_count, parts + part_size * part_count)
