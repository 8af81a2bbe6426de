"""Keeps compiled forms in coopd, for `coop.jit(cache=True)`. Finding one needs no compiler.

A name has one of three records:

    a kernel       the cubin, and how to launch it
    constants      no code, but the positions of arguments whose values must be part of the name
    provisional    no code: it was not compiled or cannot be stored, so let no process wait for another

tuning.py keeps a fourth kind under names of its own: no code, but the `tuning` that a race ended with.
"""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import _client
from .._artifact import Artifact
from .._errors import Error, KernelWarning, UnavailableError
from .._launch.code import Code, Form
from .._versions import is_tested
from .fingerprint import Fingerprint, Unkeyable
from .naming import name_of
from .specialisation import Needed
from .wanted import Definition, Wanted

if TYPE_CHECKING:
    from .compiling import Compiled

Compile = Callable[[], "Compiled | Needed"]


def _warn(definition: Definition, reason: object) -> None:
    code = definition.function.__code__
    message = f"{code.co_name} is not cached, so each process compiles it: {reason}"
    warnings.warn_explicit(message, KernelWarning, code.co_filename, code.co_firstlineno)


def claim(definition: Definition, name: str) -> Artifact | _client.Claim:
    if not is_tested(definition.compiler):
        raise Unkeyable("its compiler is not tested")
    try:
        return _client.default_client()._claim_kernel(name)
    except UnavailableError as error:
        message = (
            f"{definition.function.__name__} has cache=True, so it is kept in coopd, but {error.message}"
        )
        raise UnavailableError(message, error.code, error.field, error.log) from None
    except Error as error:
        # It cannot tell its callers apart.
        if error.code == "forbidden":
            raise Unkeyable(f"the daemon keeps no kernels for this caller ({error.message[:160]})") from None
        raise


def store(definition: Definition, name: str, code: Code) -> None:
    try:
        _client.default_client()._store_kernel(name, code)
    except Error as error:
        _warn(definition, error.message)


def note(wanted: Wanted, **members: Any) -> Code:
    return Code({"arch": wanted.arch, "kernels": [], **members}, b"")


def _compile_and_store(
    definition: Definition, wanted: Wanted, name: str, fingerprint: Fingerprint, compile_it: Compile
) -> Form | Needed:
    from . import storable

    code = note(wanted, provisional=True)
    storable.note_helpers(fingerprint)
    try:
        made = compile_it()
        try:
            storable.check(definition.backend, fingerprint, made)
            if name_of(definition, wanted)[0] != name:
                raise Unkeyable("what it reads changed while it was compiled")
            code = (
                note(wanted, constants=sorted(made.positions), lead=made.lead)
                if isinstance(made, Needed)
                else made.code
            )
        except Unkeyable as reason:
            _warn(definition, reason)
        return made
    finally:
        store(definition, name, code)


def obtain(definition: Definition, wanted: Wanted, compile_it: Compile) -> Form | Needed:
    """From coopd, or else from `compile_it`, while other processes that want the same wait."""
    # What a name covers is known only for the tested versions.
    if not is_tested(definition.compiler):
        return compile_it()
    try:
        name, fingerprint = name_of(definition, wanted)
        found = claim(definition, name)
    except Unkeyable as reason:
        _warn(definition, reason)
        return compile_it()
    if isinstance(found, Artifact) and found.manifest.get("constants"):
        return Needed(frozenset(found.manifest["constants"]), found.manifest.get("lead"))
    if isinstance(found, Artifact) and found.manifest["kernels"]:
        return Form(found, found.manifest["kernels"][0]["symbol"])
    try:
        return _compile_and_store(definition, wanted, name, fingerprint, compile_it)
    finally:
        if isinstance(found, _client.Claim):
            found.release()
