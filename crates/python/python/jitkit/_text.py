"""Text as the native half, or a stream, can take it."""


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


def encodable(text: str, stream: object) -> str:
    """Spell out the characters that the stream's encoding lacks."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
