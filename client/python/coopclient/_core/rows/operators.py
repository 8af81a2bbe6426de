"""What a reduction and a scan on a row have in common: which operands go together, and by which operator."""

from collections.abc import Mapping
from typing import Any

from .. import spellings
from ..calls import Invocation, Use, check_single
from ..code import Code, Pointer, UserFunction
from ..folds import widened
from ..values import Dtype, Misuse, Row, Value, tuple_of
from .fits import LONGEST_ROW
from .kernel import RowStep, of_length


class Combination:
    """Each of its `parts` is one call: the names of its operands, their dtype together, and the call.

    A built-in operator takes each of a tuple's rows apart. `members` has the dtype in which each is combined.
    """

    def __init__(self, step: RowStep, op: str, options: Mapping[str, Any], fields: Mapping[str, Any]) -> None:
        self._step, given = step, step.given
        names = [name for name in given if name.split(".")[0] == "items"]
        if not any(isinstance(given[name].type, Row) for name in names):
            raise Misuse(
                f"it takes a row from coop.load, or a tuple of rows, but is given {given[names[0]].type}"
            )
        for name in (name for name in names if not isinstance(given[name].type, Row | Dtype)):
            raise Misuse(f"a tuple of rows cannot hold {given[name].type}")
        chosen = options.get("operator", "sum")
        name_of = spellings.choice_name(chosen.function if isinstance(chosen, UserFunction) else str(chosen))
        stated = options.get("dtype")
        listed = [each for _, each in stated.fields] if stated and stated.fields else [stated] * len(names)
        if len(listed) != len(names):
            raise Misuse(f"dtype has {len(listed)} members, for {len(names)} rows")
        self.members = {
            name: dtype or widened(given[name].dtype, name_of, LONGEST_ROW)
            for name, dtype in zip(names, listed, strict=True)
        }
        request = of_length({"op": op, "group": "row", **fields}, step.k)
        self.uses: list[Use] = []
        if name_of is not None or op == "logsumexp":
            request |= {} if op == "logsumexp" else {"operator": name_of}
            self.parts = [
                ([name], dtype, Invocation([], request | {"dtype": dtype.name}))
                for name, dtype in self.members.items()
            ]
        else:
            dtypes = list(self.members.values())
            dtype = dtypes[0] if names == ["items"] else tuple_of(tuple, dtypes)
            self.uses = [Use(chosen, (dtype, dtype), dtype)]
            request |= {"dtype": dtype.described} | (
                {"commutative": True} if options.get("commutative") else {}
            )
            self.parts = [(names, dtype, Invocation([], request, operators={"operator": self.uses[0]}))]
        self.calls = [call for _, _, call in self.parts]
        if "initial_value" in given:
            whole = tuple_of(tuple, [dtype for _, dtype, _ in self.parts])
            is_split = len(self.parts) > 1 and bool(given["initial_value"].dtype.fields)
            for _, dtype, _ in self.parts:
                check_single("initial_value", given["initial_value"], whole if is_split else dtype)

    def keep(self, code: Code, values: Mapping[str, Value]) -> None:
        for state in self.calls[0].define_operators(code, values):
            code.keep_pointer(self._step.slot(code, "state"), state)
        initial = values.get("initial_value")
        for place, (_, dtype, _) in enumerate(self.parts if initial else ()):
            assert initial
            is_split = len(self.parts) > 1 and initial.dtype.fields
            mine = Value(initial.dtype.fields[place][1], code.unpack(initial)[place]) if is_split else initial
            code.write(self.initial(code, place)[0], mine, dtype)

    def initial(self, code: Code, place: int) -> list[Pointer]:
        size = self.parts[place][1].size
        return (
            [self._step.slot(code, ("initial", place), size)] if "initial_value" in self._step.given else []
        )

    def state(self, code: Code) -> list[Pointer]:
        return [code.kept_pointer(self._step.slot(code, "state"))] if self.calls[0].captured else []
