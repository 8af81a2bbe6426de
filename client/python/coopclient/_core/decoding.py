"""cuda.coop's run_length_decode and run_length_decode_into, on the op that counts in 64 bits."""

from collections.abc import Mapping
from typing import Any

from .calls import check_memory
from .catalogue import FAMILIES
from .code import Code, Integer
from .contents import GIVEN, SPENT
from .folds import greatest
from .launch import Launch
from .parts import Composite, pick, synchronised
from .primitives import OpCall
from .ranks import thread_rank
from .values import INT64, NUMBERS, Dtype, Items, Misuse, Value

_DECODE = FAMILIES["run_length_decode"]
_UINT64 = NUMBERS["uint64"]
_LAST_OFFSET = greatest(INT64)
# Two items would pass for the items and their total.
NOT_A_PAIR = "run_length_decode returns only the items, so index them; the total comes by total_decoded_size="


def _stated_dtype(options: Mapping[str, Any], launch: Launch) -> Dtype | None:
    if "decoded_offset_dtype" not in options:
        return None
    dtype = launch.parse_dtype(options["decoded_offset_dtype"])
    if dtype.kind != INT64.kind:
        raise Misuse(f"decoded_offset_dtype must be an integer, but is {dtype}")
    return dtype


def _require_fit(code: Code, what: str, number: Value, dtype: Dtype) -> None:
    """`number` is a uint64."""
    if dtype != _UINT64:
        code.require(f"{what}, as {dtype},", code.integer(number), 0, greatest(dtype))


def _new_items(code: Code, items: Items) -> Value:
    return Value(items, code.items_at(code.room_for(items.dtype, items.count), items))


class Decode(Composite):
    def __init__(self, options: Mapping[str, Any], given: dict[str, Value], launch: Launch) -> None:
        self._stated, self._launch = _stated_dtype(options, launch), launch
        self._places = Items(_UINT64, int(options["decoded_items_per_thread"]))
        counts = {"total_decoded_size": 1, "relative_offsets": self._places.count}
        for name, value in pick(given, *counts).items():
            if (
                not isinstance(value.type, Items)
                or value.count != counts[name]
                or value.dtype.kind != INT64.kind
            ):
                wanted = "one integer" if counts[name] == 1 else f"{counts[name]} integers"
                raise Misuse(f"{name} must be a coop.ThreadData of {wanted}, but is {value.type}")
        self.updates = dict.fromkeys(pick(given, *counts), GIVEN)
        given.pop("total_decoded_size", None)
        if "relative_offsets" in given:
            given["relative_offsets"] = Value(self._places)
        self._decode = OpCall(_DECODE, options, given, launch, {"results": None, "total": None})
        self.made_of(self._decode)
        self.results, self.made = self._decode.results[:1], [SPENT]

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        offset, given = code.integer(values.get("offset", 0)), dict(values)
        # The op takes an int64, in which a uint64 from 2^63 on is negative.
        is_unsigned = "offset" in values and values["offset"].dtype == _UINT64
        if is_unsigned:
            given["offset"] = (offset < 0).choose(_LAST_OFFSET, offset).value
        if "relative_offsets" in values:
            given["relative_offsets"] = _new_items(code, self._places)
        items, total = self._decode.write(code, given)
        if is_unsigned:
            code.when(offset < 0, lambda: _require_fit(code, "the total, for so late a window", total, INT64))
        if self._stated:
            _require_fit(code, "the total", total, self._stated)
        if output := values.get("total_decoded_size"):
            _require_fit(code, "the total", total, output.dtype)
            code.write(code.address(output), total, output.dtype)
        if output := values.get("relative_offsets"):
            ahead = code.integer(total) - code.integer(given.get("offset", 0))
            # A total from 2^63 on is negative here, and so may be its distance from the window.
            ahead = (code.integer(total) < 0).choose((ahead < 0).choose(_LAST_OFFSET, ahead), ahead)
            self._write_places(code, output, given["relative_offsets"], ahead)
        return [items]

    def _write_places(self, code: Code, output: Value, places: Value, ahead: Integer) -> None:
        """`ahead` is how many decoded items there are from the window's start on."""
        assert self.group
        first, dtype = thread_rank(code, self.group, self._launch) * places.count, output.dtype
        none = -1 if dtype == _UINT64 else greatest(dtype)
        for index in range(places.count):
            place = code.read(code.element(code.address(places), _UINT64, index), _UINT64)
            _require_fit(code, "a relative offset", place, dtype)
            chosen = (first + index < ahead).choose(code.integer(place), none)
            code.write(code.element(code.address(output), dtype, index), chosen.value, dtype)


class DecodeInto(Composite):
    """Decodes and stores one window after another."""

    def __init__(self, options: Mapping[str, Any], given: dict[str, Value], launch: Launch) -> None:
        options, integer, runs = synchronised(options), Value(INT64), pick(given, "values", "lengths")
        self._total = OpCall(_DECODE, options, runs, launch, {"total": None})
        self._places = Items(_UINT64, int(options["decoded_items_per_thread"]))
        places = {"relative_offsets": Value(self._places)} if "relative_offsets" in given else {}
        self._decode = OpCall(
            _DECODE, options, runs | places | {"offset": integer}, launch, {"results": None}
        )
        self._stores = {}
        for name, items in (("destination", self._decode.results[0]), ("relative_offsets", self._places)):
            if name in given:
                check_memory(name, given[name].type, "strided")
                stored = {"destination": given[name], "items": Value(items), "valid_items": integer}
                stored["offset"] = given.get("destination_offset", integer)
                self._stores[name] = OpCall(
                    FAMILIES["store"], pick(options, "group", "checks"), stored, launch, {}
                )
        self.made_of(self._total, self._decode, *self._stores.values())
        self._window = self._places.count * launch.threads(options["group"])
        self._dtype = _stated_dtype(options, launch) or NUMBERS["uint32"]
        self.results = [self._dtype]

    def write(self, code: Code, values: Mapping[str, Value]) -> list[Value]:
        (decoded,) = self._total.write(code, values)
        total, first = code.integer(decoded), code.integer(values.get("destination_offset", 0))
        _require_fit(code, "the total", decoded, self._dtype)
        code.require("destination_offset", first, 0, None)
        for name in self._stores:
            code.require(
                f"the total, which {name} must hold,",
                total,
                0,
                Integer(code, code.length(values[name])) - first,
            )

        def store_window(index: Any) -> None:
            start, places = Integer(code, index) * self._window, _new_items(code, self._places)
            (items,) = self._decode.write(code, {**values, "offset": start.value, "relative_offsets": places})
            where = {
                "offset": (first + start).value,
                "valid_items": (total - start).at_most(self._window).value,
            }
            for name, store in self._stores.items():
                store.write(
                    code,
                    {
                        "destination": values[name],
                        "items": items if name == "destination" else places,
                        **where,
                    },
                )

        code.repeat(((total + (self._window - 1)) // self._window).held, store_window)
        return [Value(self._dtype, code.convert(decoded, self._dtype))]
