"""Text as the native half takes it."""


def utf8(text: str) -> str:
    """Spell out lone surrogates, which a name from an undecodable path may hold."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
