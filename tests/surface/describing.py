"""A Python package's surface as facts, which read the same on every version of Python."""

import dataclasses
import dis
import inspect
from functools import cached_property, partial
from itertools import chain
from types import GenericAlias
from typing import Literal, Unpack, get_args, get_origin, get_overloads, get_type_hints, is_typeddict

from surface.snapshots import demand

_PROTOCOLS = {
    "__call__": "can be called",
    "__enter__": "can open a with block",
    "__aenter__": "can open an async with block",
    "__iter__": "can be iterated",
    "__aiter__": "can be iterated with async for",
    "__getitem__": "can be indexed",
    "__contains__": "can be asked with in",
    "__len__": "has a length",
}


class _Unimported:
    """Stands for a name that only type checkers import."""

    __class_getitem__ = classmethod(GenericAlias)


def _hints(holder):
    unimported = {}
    while True:
        try:
            return get_type_hints(holder, localns=unimported)
        except NameError as error:
            if error.name in unimported:
                raise
            unimported[error.name] = _Unimported


def _parts(hint):
    yield get_origin(hint) or hint
    for inner in get_args(hint):
        yield from _parts(inner)


def _choices(hint):
    if get_origin(hint) is Literal:
        return get_args(hint)
    return [choice for inner in get_args(hint) for choice in _choices(inner)]


def _parameters(called, parameters, hints):
    for place, parameter in enumerate(parameters, 1):
        name, hint = parameter.name, hints.get(parameter.name)
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield f"{called} takes any number of arguments from number {place} on"
        elif parameter.kind is parameter.VAR_KEYWORD and get_origin(hint) is Unpack:
            [options] = get_args(hint)
            for option, option_hint in _hints(options).items():
                yield f"{called} takes {option} by name"
                yield from _values(called, option, option_hint, option in options.__required_keys__)
        elif parameter.kind is parameter.VAR_KEYWORD:
            yield f"{called} takes any keyword"
        else:
            if parameter.kind is parameter.POSITIONAL_ONLY:  # its name is the function's own affair
                name = f"argument {place}"
                yield f"{called} takes {name}"
            else:
                yield f"{called} takes {name} by name"
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                yield f"{called} takes {name} as argument {place}"
            yield from _values(called, name, hint, parameter.default is parameter.empty)


def _values(called, name, hint, is_required):
    yield from (f"{called} takes {choice!r} for {name}" for choice in _choices(hint))
    if is_required:
        yield demand(called, name)


def _defaults(called, callee):
    """None leaves the choice to Butfor, so it is no promise."""
    for name, parameter in inspect.signature(callee).parameters.items():
        if isinstance(parameter.default, str | int | float | tuple):
            yield f"{called} has {parameter.default!r} for {name} by default"


def _stored_by(function):
    return {one.argval for one in dis.get_instructions(function) if one.opname == "STORE_ATTR"}


@dataclasses.dataclass
class Surface:
    """What the modules export, and the members of whatever that hands out, each by the way to it.

    `constructed` are the classes that programs make themselves; the others' constructors are no promise.
    `only` gives the public members of a class that has others for its package. `samples` are objects whose
    attributes are followed too.
    """

    modules: list
    constructed: frozenset = frozenset()
    only: dict = dataclasses.field(default_factory=dict)
    samples: tuple = ()

    @cached_property
    def exports(self):
        return {f"{one.__name__}.{name}": getattr(one, name) for one in self.modules for name in one.__all__}

    @cached_property
    def _classes(self):
        """With the first name of each."""
        return {one: path for path, one in reversed(self.exports.items()) if isinstance(one, type)}

    def facts(self):
        for path, value in self.exports.items():
            if inspect.isfunction(value):
                yield from self._function(path, value, is_method=False, above=())
                continue
            yield path
            if isinstance(value, type) and self._classes[value] != path:
                yield f"{path} is {self._classes[value]}"
            elif isinstance(value, type):
                yield from self._constructor(path, value)
                yield from self.members(path, value)

    def members(self, path, kind, above=(), sample=None):
        """Those that it has from an exported base, or overrides to the same effect, are told there."""
        sample = sample or next((one for one in self.samples if type(one) is kind), None)
        bases = [base for base in kind.__mro__[1:] if base in self._classes]
        inherited = {one for base in bases for one in base.__mro__}
        own = [one for one in kind.__mro__ if self._is_ours(one) and one not in inherited]
        yield from (f"{path} derives from {self._classes[base]}" for base in bases)
        for base in kind.__mro__[1:-1]:
            if base.__module__ in ("builtins", "collections.abc"):
                yield f"{path} derives from {base.__name__}"
        if issubclass(kind, tuple):
            yield f"{path} unpacks as {', '.join(kind._fields)}"
        public = next((self.only[one] for one in kind.__mro__ if one in self.only), None)
        hints = _hints(kind)
        for name in {name for one in own for name in self._names_in(one)}:
            if name in _PROTOCOLS:
                yield f"{path} {_PROTOCOLS[name]}"
            elif not name.startswith("_") and (public is None or name in public):
                told = partial(self._member, f"{path}.{name}", name, hints, sample, (*above, kind))
                facts = set(told(kind))
                if not any(hasattr(base, name) and set(told(base)) == facts for base in bases):
                    yield from facts

    def _is_ours(self, kind):
        return kind.__module__.partition(".")[0] == self.modules[0].__name__.partition(".")[0]

    @staticmethod
    def _names_in(kind):
        initialiser = vars(kind).get("__init__")
        stored = _stored_by(initialiser) if inspect.isfunction(initialiser) else ()
        return {*vars(kind), *inspect.get_annotations(kind), *stored}

    def _member(self, path, name, hints, sample, above, kind):
        member = inspect.getattr_static(kind, name, None)
        if inspect.isfunction(function := getattr(member, "__func__", member)):
            yield from self._function(path, function, not isinstance(member, staticmethod), above)
            return
        yield path
        if isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            yield from self._handed_out(path, _hints(getter).get("return"), above)
        elif sample is not None and self._is_ours(type(value := getattr(sample, name))):
            yield from self.members(path, type(value), above, value)
        else:
            yield from self._handed_out(path, hints.get(name), above)

    def _constructor(self, path, kind):
        if kind in self.constructed:
            yield (called := f"{path}()")
            hints = _hints(kind if dataclasses.is_dataclass(kind) else kind.__init__)
            yield from _parameters(called, inspect.signature(kind).parameters.values(), hints)
            yield from _defaults(called, kind)

    def _function(self, path, function, is_method, above):
        called = f"{path}()"
        yield called
        yield f"{called} is {'awaited' if inspect.iscoroutinefunction(function) else 'not awaited'}"
        yield from _defaults(called, function)
        # What every overload asks for is a demand, and what any takes is a promise.
        forms = [self._form(called, one, is_method, above) for one in get_overloads(function) or [function]]
        demands = demand(called, "")
        for fact in chain(*forms):
            if not fact.startswith(demands) or all(fact in form for form in forms):
                yield fact

    def _form(self, called, function, is_method, above):
        hints, parameters = _hints(function), [*inspect.signature(function).parameters.values()]
        returned = self._handed_out(called, hints.get("return"), above)
        return {*_parameters(called, parameters[is_method:], hints), *returned}

    def _handed_out(self, path, hint, above):
        """A typed dictionary is a reply of the API, which has a snapshot of its own."""
        for kind in _parts(hint):
            if not isinstance(kind, type) or not self._is_ours(kind) or is_typeddict(kind):
                continue
            if kind in self._classes:
                yield f"{path} gives {self._classes[kind]}"
            elif kind not in above:
                yield from self.members(path, kind, above)
