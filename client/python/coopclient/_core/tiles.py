"""Carries the count and the order of a ThreadData's items into a call, and out to what the call makes."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from .._descriptors import ThreadGroup
from .catalogue import Family
from .code import Code, Integer
from .contents import (
    EMPTY,
    SPENT,
    WHOLE,
    Contents,
    Header,
    Overlay,
    Possible,
    after_reading,
    is_partial,
    is_striped,
    require_whole,
)
from .folds import identity
from .launch import Launch
from .ranks import thread_rank
from .values import INT64, Items, Misuse, Value

# Their results depend on which item follows which.
_IN_ORDER = (
    *("inclusive_scan", "exclusive_scan", "arg_reduce", "adjacent_difference", "discontinuity", "shuffle"),
    *("select", "reduce_by_key", "run_length_decode"),
)
# They have no valid_items and need none, since no item reaches the result of an earlier one.
_FORWARDS = (
    *(("discontinuity", "heads"), ("shuffle", "up")),
    *(("exchange", "striped_to_blocked"), ("exchange", "blocked_to_striped")),
)
# Their results keep the places of their items.
_IN_PLACE = ("inclusive_scan", "exclusive_scan", "adjacent_difference", "discontinuity", "shuffle")


class Tile:
    """One call's. It may add `algorithm` to `chosen`, and `valid_items` to `given` or take it away."""

    def __init__(
        self,
        family: Family,
        group: ThreadGroup,
        launch: Launch,
        chosen: dict[str, Any],
        given: dict[str, Value],
    ) -> None:
        self._op, self._group, self._launch, self._chosen = family.op, group, launch, chosen
        self._threads, self._items = launch.threads(group), chosen.get("items_per_thread", 1)
        self._defaults = {name: option.default for name, option in family.options.items()}
        self._is_stated = "valid_items" in given
        inputs = {
            name: given[name].contents
            for name, param in family.params.items()
            if name in given and param.is_tile and param.role != "output" and given[name].contents
        }
        self._inputs, self._lead = inputs, next(iter(inputs.values()), frozenset())
        self._counted: list[str] = []  # these say how many items are valid
        self._padded: list[str] = []  # these get the identity in each slot without a value
        self._guarded: list[str] = []  # these must turn out whole
        self.updates = {name: after_reading(each) for name, each in inputs.items()}
        if "running_prefix" in given and given["running_prefix"].contents == EMPTY:
            raise Misuse(
                "running_prefix has no value yet; assign it the one that stands before the first tile"
            )
        self._check_order(given)
        for name, possible in inputs.items():
            self._take(family, name, possible)
        if self._counted:
            given["valid_items"] = Value(INT64)
        if self._padded and self._is_stated:
            del given["valid_items"]
        self._overlay = self._plan_load(given) if self._op == "load" else None

    def _option(self, name: str) -> object:
        return self._chosen.get(name, self._defaults.get(name))

    def _check_order(self, given: Mapping[str, Value]) -> None:
        if self._op == "store" and "algorithm" not in self._chosen:
            if is_striped(self._lead) is None:
                raise Misuse(
                    'items are striped on one path and blocked on another; pass algorithm="striped" or '
                    '"direct"'
                )
            if any(each.striped and self._is_mine(each) for each in self._lead):
                self._chosen["algorithm"] = "striped"
        for name, possible in self._inputs.items():
            if self._op in _IN_ORDER and "indices" not in given and any(each.unasked for each in possible):
                raise Misuse(
                    f"{name} came striped, and are taken as blocked; first pass them through "
                    f'coop.exchange(group, {name}, mode="striped_to_blocked")'
                )

    @property
    def _takes_stripes(self) -> bool:
        return self._option("algorithm") == "striped" or self._option("mode") == "striped_to_blocked"

    def _is_mine(self, contents: Contents) -> bool:
        return contents.group is not None and self._launch.threads(contents.group) == self._threads

    def _can_count(self, contents: Contents) -> bool:
        """Whether the items that have a value are the first of this call's tile."""
        if not contents.group or (
            self._items > 1 and self._threads > 1 and contents.striped != self._takes_stripes
        ):
            return False
        if contents.striped:
            return self._is_mine(contents)
        whole = self._launch.threads(contents.group)
        return whole % self._threads == 0 or (whole > self._threads and contents.group.kind == "block")

    def _take(self, family: Family, name: str, possible: Possible) -> None:
        can_pad = self._op in ("reduce", "reduce_batched") and isinstance(self._option("operator"), str)
        partial = [each for each in possible if each.partial]
        if self._is_stated and self._op != "store" and is_striped(possible):
            if not can_pad or not all(map(self._is_mine, possible - EMPTY)):
                raise Misuse(
                    f"{name} are striped, and valid_items counts blocked ones; use coop.exchange first"
                )
            self._padded.append(name)
        elif self._is_stated:
            return
        elif partial and all(map(self._can_count, partial)) and "valid_items" in family.params:
            self._counted.append(name)
        elif partial and can_pad and all(each.group for each in partial) and is_striped(possible) is not None:
            self._padded.append(name)
        elif self._forwards and partial and all(map(self._can_count, partial)):
            return
        elif any(each.partial == "load" for each in partial) and not any(each.padded for each in possible):
            raise Misuse(
                f"a partial load left slots of {name} without a value, and this call would read them; "
                "give that load an oob_default"
            )
        elif any(each.partial == "load" for each in possible):
            self._guarded.append(name)

    @property
    def _forwards(self) -> bool:
        return (self._op, self._option("mode")) in _FORWARDS

    def _plan_load(self, given: Mapping[str, Value]) -> Overlay | None:
        striped = self._takes_stripes and self._items > 1 and self._threads > 1
        loaded = Contents("fresh", self._group if striped else None, striped)
        is_short = self._is_stated and given["valid_items"].known_integer != self._threads * self._items
        if "oob_default" in given or not is_short:
            # An oob_default is this load's alone: to the next one, it is as stale as the items.
            self.updates["items"] = frozenset({loaded})
            return None
        overlay = Overlay(given["items"].contents, [replace(loaded, group=self._group, partial="load")])
        self.updates["items"] = overlay.after
        return overlay

    @property
    def reads_counts(self) -> bool:
        """Whether the kernel's arrays need their headers on this call's account."""
        return bool(self._counted or self._guarded or (self._padded and not self._is_stated))

    def made(self, count: int) -> Possible:
        """Of a result with so many items a thread."""
        striped = (
            count > 1
            and self._threads > 1
            and (
                self._op == "histogram"
                or self._option("layout") == "striped"
                or self._option("mode") in ("blocked_to_striped", "scatter_to_striped")
            )
        )
        if self._op in _IN_PLACE and (self._forwards or self._op not in ("discontinuity", "shuffle")):
            return frozenset(replace(each, origin="spent", padded=False) for each in self._lead) or SPENT
        is_short = self._op in ("topk", "reduce_by_key") or self._option("mode") == "select"
        is_short |= self._op == "reduce_batched" and count * self._threads > self._items
        is_short |= self._op != "histogram" and (self._is_stated or bool(self._counted))
        passed = {
            each.partial for each in self._lead if each.partial and self._forwards and self._can_count(each)
        }
        cause: Literal["load", "result"] | None = (
            "load" if "load" in passed else "result" if passed or is_short else None
        )
        unasked = striped and "layout" not in self._chosen and self._op != "exchange"
        return frozenset(
            {Contents("spent", self._group if striped or cause else None, striped, unasked, cause)}
        )

    def _first(self, code: Code, striped: bool) -> Integer:
        """This thread's first place in the tile."""
        return thread_rank(code, self._group, self._launch) * (1 if striped else self._items)

    def _step(self, possible: Possible) -> int:
        """The places between a thread's slots."""
        return max(
            (self._launch.threads(each.group) for each in possible if each.striped and each.group), default=1
        )

    def enter(self, code: Code, values: dict[str, Value]) -> None:
        """Gives `values` the count, or items that need none."""
        for name in self._guarded:
            require_whole(code, name, values[name], self._step(self._inputs[name]))
        if self._counted:
            count = code.integer(self._threads * self._items)
            for name in self._counted:
                count = count.at_most(
                    Header.of(code, values[name]).left + self._first(code, self._takes_stripes)
                )
            values["valid_items"] = count.at_least(0).value
        for name in self._padded:
            if self._is_stated:
                count = code.integer(values.pop("valid_items"))
                code.require("valid_items", count, 0, self._threads * self._items)
            left = count - self._first(code, True) if self._is_stated else Header.of(code, values[name]).left
            values[name] = self._pad(code, values[name], left, self._step(self._inputs[name]))

    def _pad(self, code: Code, items: Value, left: Integer, step: int) -> Value:
        dtype, source = items.dtype, code.address(items)
        padded = code.room_for(dtype, items.count)
        code.copy(padded, source, dtype, items.count)
        blank = identity(self._option("operator"), dtype)
        for index in range(items.count):
            code.when(
                left <= index * step, functools.partial(code.fill, code.element(padded, dtype, index), blank)
            )
        return Value(items.type, code.items_at(padded, Items(dtype, items.count)))

    def leave(self, code: Code, values: Mapping[str, Value], results: Mapping[str, Value]) -> None:
        """Gives what the call has written its count."""
        if not code.has_headers:
            return
        if self._op == "load" and values["items"].contents:
            header = Header.of(code, values["items"])
            if self._overlay:
                count = code.integer(values["valid_items"])
                self._overlay.write(header, count - self._first(code, self._takes_stripes))
            else:
                header.set()
        for result in results.values():
            if isinstance(result.type, Items):
                Header.of(code, result).set(self._left_of(code, values, results, result.count))

    def _left_of(
        self, code: Code, values: Mapping[str, Value], results: Mapping[str, Value], items: int
    ) -> Integer:
        made = self.made(items)
        if not is_partial(made):
            return code.integer(WHOLE)
        if self._op in _IN_PLACE or self._op == "exchange":
            left = Header.of(code, values[next(iter(self._inputs))]).left
            if self._op in _IN_PLACE:
                return left
            count = left + self._first(code, self._takes_stripes)
        elif self._op == "reduce_batched":
            count = code.integer(self._items)
        elif "count" in results and self._option("mode") != "partition":
            count = code.integer(results["count"])
        else:
            count = code.integer(values.get("valid_items", WHOLE)).at_most(
                code.integer(values.get("k", WHOLE))
            )
        return count - thread_rank(code, self._group, self._launch) * (1 if is_striped(made) else items)
