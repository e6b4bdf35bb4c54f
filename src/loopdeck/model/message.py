"""What loopdeck has to say, before it is put into a language."""

from typing import Any

from msgspec import Struct


class Message(Struct, frozen=True):
    code: str
    params: dict[str, Any] = {}


def msg(code: str, /, **params: object) -> Message:
    return Message(code, params)


class Problem(Struct, frozen=True):
    """A file that could not be read, or not with certainty."""

    section: str
    path: str
    message: Message


class Refusal(Exception):
    """Something cannot be done, for a reason that the operator is told."""

    def __init__(self, code: str, /, **params: object) -> None:
        super().__init__(code, params)
        self.message = Message(code, params)


class Unreadable(Refusal):
    def __init__(self, path: object, cause: Message) -> None:
        super().__init__("file.problem", path=str(path), cause=cause)
        self.path = str(path)
        self.cause = cause
