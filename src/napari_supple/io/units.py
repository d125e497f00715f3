"""Units as files spell them."""

MICROMETRE = "\N{MICRO SIGN}m"

# Millimetres in each, then its spellings, of which the first is OME-Zarr's.
_LENGTHS: dict[str, tuple[float, str, *tuple[str, ...]]] = {
    "\N{LATIN CAPITAL LETTER A WITH RING ABOVE}": (1e-7, "angstrom"),
    "pm": (1e-9, "picometer"),
    "nm": (1e-6, "nanometer"),
    MICROMETRE: (1e-3, "micrometer", "um", "micron", "\\u00b5m"),
    "mm": (1.0, "millimeter"),
    "cm": (10.0, "centimeter"),
    "in": (25.4, "inch", "inche"),
    "m": (1e3, "meter"),
}
_SYMBOLS = {name.casefold(): symbol for symbol, (_, *names) in _LENGTHS.items() for name in (symbol, *names)}
_SECONDS = {
    **dict.fromkeys(("ns", "nanosecond"), 1e-9),
    **dict.fromkeys(("us", "\N{GREEK SMALL LETTER MU}s", "usec", "microsecond"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    "day": 86400.0,
}


def length_unit(spelling: object) -> str | None:
    """The symbol of a unit of length, or None for anything else.

    >>> length_unit("Microns"), length_unit("millimetre"), length_unit("pixel")
    ('µm', 'mm', None)
    """
    return _SYMBOLS.get(str(spelling).strip().casefold().replace("metre", "meter").removesuffix("s"))


def long_name(unit: str | None) -> str | None:
    return _LENGTHS[symbol][1] if (symbol := length_unit(unit)) else None


def length_factor(unit: str | None, to: str | None) -> float:
    """What turns lengths in `unit` into lengths in `to`; 1 if either is unknown."""
    source, target = length_unit(unit), length_unit(to)
    return _LENGTHS[source][0] / _LENGTHS[target][0] if source and target else 1.0


def in_seconds(value: float | str | None, unit: object) -> float | None:
    name = str(unit).strip().casefold()
    factor = _SECONDS.get(name) or _SECONDS.get(name.removesuffix("s"))
    return float(value) * factor if value and factor and 0 < float(value) < float("inf") else None
