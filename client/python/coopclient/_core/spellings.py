"""Names that do not follow from the catalogue: coopclient's released ones, and those of NVIDIA's cuda.coop.

An op that is not named here still has its function.
"""

import builtins
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .values import INT64, Misuse, Value


@dataclass(frozen=True)
class Extra:
    """An argument that the op lacks. A `kind` is an option's type or a parameter's role."""

    kind: str
    summary: str
    positional: bool = False
    required: bool = False


@dataclass(frozen=True)
class Variant:
    """One more function for an op. `returns` picks one of its results."""

    summary: str | None = None
    fixed: Mapping[str, Any] = field(default_factory=dict)
    returns: str | None = None
    extras: Mapping[str, Extra] = field(default_factory=dict)
    without: tuple[str, ...] = ()


VARIANTS = {
    "arg_reduce": {
        "argmax": Variant("Where a tile's greatest item is.", {"operator": "max"}, "index"),
        "argmin": Variant("Where a tile's least item is.", {"operator": "min"}, "index"),
    },
    "exclusive_scan": {
        "scan": Variant("Either scan.", extras={"mode": Extra("choice", "exclusive, or inclusive.")}),
    },
    "radix_rank": {"radix_rank_keys": Variant()},
    "run_length_decode": {
        "run_length_decode": Variant(returns="results"),
        "run_length_decode_into": Variant(
            "Expands all runs of (value, length) into an array.",
            returns="total",
            extras={
                "destination": Extra("memory", "Too short a one traps.", positional=True, required=True),
                "destination_offset": Extra("integer", "Elements to skip in the arrays."),
                "relative_offsets": Extra("memory", "An array for each item's place within its run."),
            },
            without=("offset", "total_decoded_size"),
        ),
    },
    "select": {
        "partition": Variant("Moves the flagged items in front of the others.", {"mode": "partition"})
    },
    "topk": {
        "topk_max": Variant("Moves the greatest k keys to the front of the tile.", {"mode": "max"}),
        "topk_min": Variant("Moves the least k keys to the front of the tile.", {"mode": "min"}),
    },
}

_PREFIX = {
    "prefix_op": Extra("function", "Gives what stands in front of the tile, from the tile's aggregate."),
    "prefix_state": Extra("output", "The first argument of a prefix_op that has state.", positional=True),
}
ONLY_ON_ROWS = {"load": "per_row", "reduce": "commutative", "store": "operator"}
EXTRAS = {
    "load": {
        "items": Extra("output", "This thread's items; by default new ones.", positional=True),
        "items_per_thread": Extra("number", "How many items to make, in place of items."),
        "dtype": Extra("dtype", "Their type; by default the source's."),
        "oob_default": Extra("value", "The value for slots past the valid items, or past the source's end."),
        "per_row": Extra(
            "boolean", "On a row: whether the source has one value a row; by default its shape tells."
        ),
    },
    "store": {"operator": Extra("choice", "On a row: sum, to store the sum over all rows.")},
    "reduce": {
        "commutative": Extra("boolean", "On a row: whether your operator may meet the items in any order.")
    },
    "inclusive_scan": _PREFIX,
    "exclusive_scan": _PREFIX,
    "histogram": {"bins_per_thread": Extra("number", "How many counters to return; the spare ones are 0.")},
    "merge_sort": {"oob_default": Extra("value", "Not used, since a partial tile needs no padding.")},
    "radix_rank": {"end_bit": Extra("number", "One past the digit's highest bit, in place of radix_bits.")},
    "radix_sort": {"blocked_to_striped": Extra("boolean", 'Stands for layout="striped".')},
    "run_length_decode": {
        "total_decoded_size": Extra("output", "Gets the sum of all lengths. One that it cannot hold traps."),
        "relative_offsets": Extra(
            "output", "Each result's place in its run; past the end, the dtype's greatest."
        ),
        "decoded_offset_dtype": Extra("dtype", "The type of the total and the offsets; by default uint32."),
    },
}

_NEIGHBOURS = {"tile_predecessor_item": "predecessor", "tile_successor_item": "successor"}
_SCANS = {"scan_op": "operator", "aggregate_output": "aggregate", "block_prefix_callback_op": "prefix_op"}
# Other keywords, each with the protocol's name, which works too.
KEYWORDS = {
    "reduce": {"binary_op": "operator"},
    "inclusive_scan": _SCANS,
    "exclusive_scan": _SCANS,
    "reduce_batched": {"binary_op": "operator", "output_layout": "layout"},
    "exchange": {"valid_flags": "flags", "warp_time_slicing": "time_slicing"},
    "adjacent_difference": {"difference_op": "operator", "direction": "mode", **_NEIGHBOURS},
    "discontinuity": {"flag_op": "predicate", **_NEIGHBOURS},
    "merge_sort": {"compare_op": "comparator"},
    "sort": {"compare_op": "comparator"},
    "radix_rank": {"exclusive_digit_prefix": "digit_prefix"},
    "run_length_decode": {"decoded_window_offset": "offset"},
    "reduce_by_key": {"binary_op": "operator", "flag_op": "predicate", "aggregate_output": "aggregate"},
    "grid_prefix": {"scan_op": "operator"},
}
# For options that the protocol requires, or has another default for.
DEFAULTS = {
    "exchange": {"mode": "striped_to_blocked"},
    "shuffle": {"mode": "down"},
    "histogram": {"counter_dtype": "int32"},
}

_CHOICES = {
    "sum": ("+", "add", "plus", operator.add),
    "product": ("*", "mul", "multiply", "multiplies", operator.mul),
    "min": ("minimum", builtins.min),
    "max": ("maximum", builtins.max),
    "bit_and": ("&", "bitwise_and", operator.and_),
    "bit_or": ("|", "bitwise_or", operator.or_),
    "bit_xor": ("^", "bitwise_xor", operator.xor),
    "subtract": ("-", "sub", "minus"),
    "scatter_to_striped": ("scatter_to_striped_guarded", "scatter_to_striped_flagged"),
}


def choice_name(given: str | Callable[..., Any]) -> str | None:
    """The protocol's word for another word, or for a function that coopd has faster code for."""
    if type(given).__name__ == "ufunc":
        given = given.__name__  # type: ignore[union-attr]
    word = given.strip().lower() if isinstance(given, str) else given
    found = next((name for name, others in _CHOICES.items() if word in others), None)
    return found or (word.replace("-", "_") if isinstance(word, str) else None)


def scan_mode(options: dict[str, Any]) -> str:
    mode = choice_name(str(options.pop("mode", "exclusive")))
    if mode not in ("exclusive", "inclusive"):
        raise Misuse(f"mode must be exclusive or inclusive, got {mode!r}")
    return mode


def respell(op: str, options: dict[str, Any], given: dict[str, Value]) -> None:
    """Turns the extras that only say something another way into the op's own arguments."""
    if op == "load":
        stated, count = options.pop("items_per_thread", None), given["items"].count
        if stated not in (None, count):
            raise Misuse(f"items_per_thread is {stated}, but items has {count}")
        if options.pop("dtype", None) is not None:
            raise Misuse("dtype is for items that the load makes; give it to the ThreadData")
    if op == "topk" and "end_bit" not in given and given.get("begin_bit", Value(INT64)).known_integer == 0:
        del given["begin_bit"]
    if op == "merge_sort":
        given.pop("oob_default", None)
    if options.pop("blocked_to_striped", False):
        options.setdefault("layout", "striped")
    if op == "radix_rank" and "end_bit" in options:
        begin = given["begin_bit"].known_integer if "begin_bit" in given else 0
        if begin is None:
            raise Misuse("with end_bit, begin_bit must be a compile-time constant; or give radix_bits")
        bits = options.pop("end_bit") - begin
        if options.setdefault("radix_bits", bits) != bits:
            raise Misuse(f"radix_bits is {options['radix_bits']}, but end_bit - begin_bit is {bits}")
    if op == "shuffle":
        if choice_name(str(options["mode"])) in ("offset", "rotate"):
            given.setdefault("distance", Value(INT64, known=1))
        elif "distance" in given and given["distance"].known_integer == 1:
            del given["distance"]
