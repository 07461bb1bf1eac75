"""The base of every record that does not change.

It is a frozen dataclass whose methods are shared. `dataclass` compiles six for each class, in every run, which for our
hundred classes would be over a third of the time of importing the collection.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:  # Python 3.10 lacks it

    def dataclass_transform(**_options):
        return lambda cls: cls


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Frozen:
    _positional: ClassVar[list[str]]
    _defaults: ClassVar[dict[str, Any]]
    _without_default: ClassVar[list[Field[Any]]]
    _compared: ClassVar[Callable[[Frozen], object]]

    def __init_subclass__(cls, kw_only: bool = False, eq: bool = True) -> None:
        """With `eq=False` a record equals only itself, and so do those of its subclasses."""
        super().__init_subclass__()
        if not eq:
            cls.__eq__, cls.__hash__ = object.__eq__, object.__hash__  # type: ignore[method-assign]
        cls.__doc__ = cls.__doc__ or cls.__name__  # or dataclass would work out a signature for it
        known = fields(dataclass(init=False, repr=False, eq=False, kw_only=kw_only)(cls))  # type: ignore[arg-type]
        cls._positional = [one.name for one in known if not one.kw_only]
        cls._defaults = {one.name: one.default for one in known}
        cls._without_default = [one for one in known if one.default is MISSING]
        cls._compared = attrgetter("__class__.__name__", *(one.name for one in known if one.compare))

    def __init__(self, /, *args: Any, **named: Any) -> None:
        if args:
            if len(args) > len(self._positional):
                raise TypeError(f"{type(self).__name__} takes only {self._positional} by position")
            named = dict(**dict(zip(self._positional, args, strict=False)), **named)
        values = self._defaults | named
        if len(values) > len(self._defaults):
            raise TypeError(f"{type(self).__name__} has no field {min(named.keys() - self._defaults)}")
        for one in self._without_default:
            if one.name not in named:
                if one.default_factory is MISSING:
                    raise TypeError(f"{type(self).__name__} needs {one.name}")
                values[one.name] = one.default_factory()
        object.__setattr__(self, "__dict__", values)

    def __eq__(self, other: object) -> bool:
        compared = type(self)._compared
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(type(self)._compared(self))

    def __repr__(self) -> str:
        shown = (f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr)  # type: ignore[arg-type]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _refuse(self, name: str, *_value: object) -> NoReturn:
        raise FrozenInstanceError(f"{type(self).__name__} is frozen, and so is its {name}")

    if not TYPE_CHECKING:  # or mypy would allow any attribute
        __setattr__ = __delattr__ = _refuse
