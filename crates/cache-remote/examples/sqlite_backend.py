#!/usr/bin/env python3
"""A backend program for URLs such as `sqlite:///var/cache/jitkit.db`.

Copy it to a folder on the `PATH` as `jitkit-backend-sqlite`, and make it executable.
"""

import sqlite3
import sys
from urllib.parse import unquote, urlsplit


def receive() -> tuple[list[str], bytes]:
    line = sys.stdin.buffer.readline()
    if not line:
        sys.exit()
    *words, length = line.decode().split()
    return words, sys.stdin.buffer.read(int(length))


def send(words: str, body: bytes = b"") -> None:
    sys.stdout.buffer.write(f"{words} {len(body)}\n".encode() + body)
    sys.stdout.buffer.flush()


def connect(url: str, timeout: float) -> sqlite3.Connection:
    database = sqlite3.connect(unquote(urlsplit(url).path), timeout, isolation_level=None)
    # jitkit checks all that it reads, so a record that a power cut spoils does no harm.
    database.execute("PRAGMA synchronous = OFF")
    database.execute("CREATE TABLE IF NOT EXISTS records (address TEXT PRIMARY KEY, record BLOB)")
    return database


def serve(database: sqlite3.Connection, words: list[str], body: bytes) -> tuple[str, bytes]:
    match words:
        case ["get", address]:
            query = "SELECT record FROM records WHERE address = ?"
            rows = database.execute(query, [address]).fetchall()
            return ("ok", rows[0][0]) if rows else ("absent", b"")
        case ["put", address]:
            database.execute("REPLACE INTO records VALUES (?, ?)", [address, body])
        case ["remove", address]:
            database.execute("DELETE FROM records WHERE address = ?", [address])
        case ["list", unit, limit]:
            query = "SELECT substr(address, -64) FROM records WHERE address GLOB ? LIMIT ?"
            keys = database.execute(query, [f"{unit}/*", int(limit)])
            return "ok", "".join(f"{key}\n" for (key,) in keys).encode()
        case _:
            return "error unsupported", b"no such request"
    return "ok", b""


def main() -> None:
    (_hello, _version, _access, milliseconds, *_), url = receive()
    try:
        database = connect(url.decode(), int(milliseconds) / 1000)
    except sqlite3.Error as error:
        return send("error invalid", str(error).encode())
    send("hello 1")
    while True:
        try:
            send(*serve(database, *receive()))
        except sqlite3.Error as error:
            kind = "busy" if error.sqlite_errorcode == sqlite3.SQLITE_BUSY else "failed"
            send(f"error {kind}", str(error).encode())


if __name__ == "__main__":
    main()
