"""Nouns that agree with their number."""


def plural(number: int, noun: str, several: str = "") -> str:
    return noun if number == 1 else several or f"{noun}s"


def counted(number: int, noun: str = "row", several: str = "") -> str:
    return f"{number:,} {plural(number, noun, several)}"
