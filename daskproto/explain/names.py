"""The clusters' names: suggested from their traits, or given."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from .traits import ColumnTrait

# The characters of a suggested name that fit a card's title, before any number that tells it from another.
LONGEST_NAME = 44


def suggest(traits: list[list[ColumnTrait]]) -> list[str]:
    """Join the two strongest traits. Where clusters share both, one that they do not share comes second."""
    phrases = [[trait.name_part for trait in own if not trait.left_out] for own in traits]
    names = [name_from(own[:2]) for own in phrases]
    for clusters in namesakes(names):
        uses = Counter(phrase for cluster in clusters for phrase in phrases[cluster])
        for cluster in clusters:
            unshared = [phrase for phrase in phrases[cluster][1:] if uses[phrase] < len(clusters)]
            if not unshared:
                continue
            rarest = min(unshared, key=lambda phrase: uses[phrase])
            both = [phrases[cluster][0], rarest]
            names[cluster] = name_from(both if fits(both) else [rarest])

    # Only their numbers can tell the rest apart.
    for clusters in namesakes(names):
        for cluster in clusters:
            names[cluster] += f" ({cluster})"
    return names


def fits(phrases: list[str]) -> bool:
    return len(", ".join(phrases)) <= LONGEST_NAME


def name_from(phrases: list[str]) -> str:
    """Join phrases into a name, or take only the first if together they are too long."""
    name = ", ".join(phrases) if fits(phrases) else phrases[0]
    if not name:
        return "Near the average"
    return name[0].upper() + name[1:]  # capitalize() would lower the rest


def namesakes(names: list[str]) -> list[list[int]]:
    """Give each group of clusters whose names differ at most in case."""
    by_name: dict[str, list[int]] = {}
    for cluster, name in enumerate(names):
        by_name.setdefault(name.casefold(), []).append(cluster)
    return [clusters for clusters in by_name.values() if len(clusters) > 1]


def renamed(names: Sequence[str], given: Mapping[Any, str] | Sequence[str]) -> list[str]:
    """Take new names as a list, or as a dict by each cluster's number or present name."""
    if not isinstance(given, Mapping):
        if isinstance(given, str) or len(given) != len(names):
            raise ValueError(f"Give a dict such as {{0: 'Retirees'}}, or a list of {len(names)} names.")
        given = dict(enumerate(given))

    new_names = list(names)
    for which, name in given.items():
        cluster = cluster_number(which, names)
        if not isinstance(name, str) or not name.strip() or "\0" in name:
            raise ValueError(f"The name of cluster {cluster} must be some text, not {name!r}.")
        new_names[cluster] = name

    commonest, count = Counter(new_names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{count} clusters would be named {commonest!r}. Give each a name of its own.")
    return new_names


def cluster_number(which: object, names: Sequence[str]) -> int:
    """Find a cluster by its present name, or else by its number."""
    if which in names:
        return names.index(which)
    if isinstance(which, Integral) and 0 <= int(which) < len(names):
        return int(which)
    raise ValueError(f"There is no cluster {which!r}. They are numbered from 0 to {len(names) - 1}.")
