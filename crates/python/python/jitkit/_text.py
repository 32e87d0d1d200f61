"""Text as the native half takes it."""


def utf8(text: str) -> str:
    """Spell out lone surrogates, which a name from an undecodable path may hold.

    Backslashes are doubled, so that different texts stay different.
    """
    return text.replace("\\", "\\\\").encode(errors="backslashreplace").decode()
