"""The abbreviations and nicknames of vehicle makes."""

lazy from garage.shop.search import compact_text

# Prefixes such as "Mercedes" and "Alfa" need no entry: vehicles are compared by prefix.
_MAKES_BY_ALIAS = {
    "beemer": "bmw",
    "benz": "mercedesbenz",
    "bimmer": "bmw",
    "caddy": "cadillac",
    "chevy": "chevrolet",
    "dodgeram": "dodge",
    "generalmotors": "gm",
    "lr": "landrover",
    "mb": "mercedesbenz",
    "mbenz": "mercedesbenz",
    "mercedesamg": "mercedesbenz",
    "ram": "dodge",
    "rangerover": "landrover",
    "volkswagon": "volkswagen",
    "vw": "volkswagen",
}


def normalize_make(make: str) -> str:
    """Return one comparison key for all names of a make, such as "VW" and "Volkswagen"."""
    key = compact_text(make)
    return _MAKES_BY_ALIAS.get(key, key)


def list_make_names(make: str) -> tuple[str, ...]:
    """Return `make`, followed by the other names of the same make."""
    key = normalize_make(make)
    names = [key, *(alias for alias, target in _MAKES_BY_ALIAS.items() if target == key)]
    return make, *(name for name in names if name != compact_text(make))
