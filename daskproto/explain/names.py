"""The clusters' names: suggested from their traits, or given."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from .traits import ColumnTrait

LONGEST_NAME = 44  # characters of a suggested name, before any number that tells it from another


def name_from(phrases: Sequence[str]) -> str:
    name = ", ".join(phrases) if len(", ".join(phrases)) <= LONGEST_NAME else phrases[0]
    return name[:1].upper() + name[1:] if name else "Near the average"


def suggest(traits: list[list[ColumnTrait]]) -> list[str]:
    """Join the two strongest traits. Where clusters share both, one that they do not share comes second."""
    phrases = [[trait.name_part for trait in own if not trait.left_out] for own in traits]
    names = [name_from(own[:2]) for own in phrases]
    alike: dict[str, list[int]] = {}
    for cluster, name in enumerate(names):
        alike.setdefault(name.casefold(), []).append(cluster)
    for clusters in (clusters for clusters in alike.values() if len(clusters) > 1):
        uses = Counter(phrase for cluster in clusters for phrase in phrases[cluster])
        for cluster in clusters:
            if own := [phrase for phrase in phrases[cluster][1:] if uses[phrase] < len(clusters)]:
                both = [phrases[cluster][0], min(own, key=uses.__getitem__)]
                names[cluster] = name_from(both if len(", ".join(both)) <= LONGEST_NAME else both[1:])
    uses = Counter(name.casefold() for name in names)
    return [
        name if uses[name.casefold()] == 1 else f"{name} ({cluster})" for cluster, name in enumerate(names)
    ]


def renamed(names: Sequence[str], given: Any) -> list[str]:
    """Take new names as a list, or as a dict by each cluster's number or present name."""
    if not isinstance(given, Mapping) and (isinstance(given, str) or len(given) != len(names)):
        raise ValueError(f"Give a dict such as {{0: 'Retirees'}}, or a list of {len(names)} names.")
    new = list(names)
    for which, name in given.items() if isinstance(given, Mapping) else enumerate(given):
        cluster = names.index(which) if which in names else which
        if not isinstance(cluster, Integral) or not 0 <= int(cluster) < len(names):
            raise ValueError(f"There is no cluster {which!r}. They are numbered from 0 to {len(names) - 1}.")
        if not isinstance(name, str) or not name.strip() or "\0" in name:
            raise ValueError(f"The name of cluster {cluster} must be some text, not {name!r}.")
        new[int(cluster)] = name
    name, count = Counter(new).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} clusters would be named {name!r}. Give each a name of its own.")
    return new
