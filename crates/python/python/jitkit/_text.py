"""Text as the native half takes it."""


def utf8(text: str) -> str:
    """Spell out lone surrogates, which a name from an undecodable path may hold.

    Backslashes are doubled, so that different texts stay different.
    """
    return text.replace("\\", "\\\\").encode(errors="backslashreplace").decode()


def readable(text: str) -> str:
    """Spell out lone surrogates, and leave the rest as it is."""
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {type(text).__name__}")
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
