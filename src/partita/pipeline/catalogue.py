"""What is registered, with the help that each algorithm's own docstring gives."""

import inspect
import re
from dataclasses import asdict, dataclass, field
from typing import Any

from partita import registry
from partita.errors import PluginError
from partita.plain import plain_items

_SECTION = re.compile(r"^Parameters\n-+\n(.*?)(?=^\S[^\n]*\n-{3,}$|\Z)", re.M | re.S)
_ITEM = re.compile(r"^(\w[\w, ]*?)(?: *:[^\n]*)?\n((?:[ \t][^\n]*\n|\n)*)", re.M)


@dataclass
class Catalogue:
    algorithms: list[dict[str, Any]] = field(default_factory=list)
    criteria: list[dict[str, Any]] = field(default_factory=list)
    failures: list[dict[str, Any]] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def catalogue(only: str | None = None) -> Catalogue:
    """Every algorithm and criterion, each imported, and every failure; or one algorithm."""
    found = Catalogue(failures=[{"source": f.source, "error": str(f)} for f in registry.failures()])
    entries: list[registry.Entry] = [*registry.algorithms().values(), *registry.criteria().values()]
    for entry in entries if only is None else [registry.entry(only)]:
        try:
            item = {"name": entry.name, "source": entry.source, "summary": _summary(entry.loaded)}
            if isinstance(entry, registry.Algorithm):
                item |= {"takes": entry.takes, "parameters": _parameters(entry)}
                found.algorithms.append(item)
            elif isinstance(entry, registry.Criterion):
                item |= {"judges": entry.judges, "higher_is_better": entry.higher_is_better}
                found.criteria.append(item)
        except PluginError as error:
            found.failures.append({"source": entry.source, "error": str(error)})
    return found


def _summary(target: Any) -> Any:
    return " ".join(inspect.cleandoc(target.__doc__ or "").partition("\n\n")[0].split())


def _parameters(algorithm: registry.Algorithm) -> list[dict[str, Any]]:
    helps: dict[str, str] = {}
    for cls in reversed(getattr(algorithm.loaded, "__mro__", [algorithm.loaded])):
        helps |= parameter_help(cls.__doc__ or "")
    defaults = plain_items(algorithm.parameters)
    return [
        {"name": name, "default": defaults.get(name), "help": helps.get(name, "")}
        for name in algorithm.parameters
    ]


def parameter_help(docstring: str) -> dict[str, str]:
    """The text under each name in a numpydoc "Parameters" section."""
    section = _SECTION.search(inspect.cleandoc(docstring) + "\n")
    return {
        name.strip(): " ".join(text.split())
        for names, text in _ITEM.findall(section[1] if section else "")
        for name in names.split(",")
    }
