"""Failures, by what the caller can do about them."""


class Error(Exception):
    """Any failure of coopd or of its client.

    `code` is a stable name such as "unknown_field", `field` a JSON pointer to the field at fault, and `log`
    the compiler's output. The last two are "" where they do not apply.
    """

    def __init__(self, message: str, code: str = "", field: str = "", log: str = "") -> None:
        super().__init__(message, code, field, log)
        self.message = message
        self.code = code
        self.field = field
        self.log = log

    def __str__(self) -> str:
        return f"{self.message}\n{self.log}".rstrip()


class RequestError(Error, ValueError):
    """The request or a setting is invalid, so trying again cannot help."""


class CompileError(Error):
    """The caller's own code does not compile or link."""


class ToolchainError(Error):
    """The daemon has no compiler, or none whose output this process's linker can take."""


class UnavailableError(Error):
    """No daemon answered in time, so trying again may help."""


class KernelWarning(UserWarning):
    """A kernel compiles, and is right, but not as fast as it could be."""


class UntestedWarning(UserWarning):
    """A frontend is older or newer than those that this coopclient was tested with."""
