"""Names that users choose, and the file names that stand for them."""

import re
import unicodedata
import zlib
from collections.abc import Iterable

MAX_NAME = 200
_MAX_BYTES = 100
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)")  # Windows has no files of these names


def slug(name: str) -> str:
    """One plain part of a path, which means the same on every file system."""
    plain = re.sub(r"[^\w.+=]+", "-", unicodedata.normalize("NFKC", name).casefold())
    if len(data := plain.encode()) > _MAX_BYTES:
        plain = f"{data[:_MAX_BYTES].decode(errors='ignore')}-{zlib.crc32(data):08x}"
    plain = plain.strip(".-")
    return f"_{plain}" if not plain or _DEVICES.match(plain) else plain


def check_names(what: str, names: Iterable[str], *, typed: bool = True) -> None:
    """Refuse names that cannot be shown, or that would share a file. Generated ones may be long."""
    seen: dict[str, str] = {}
    for name in names:
        if (
            not name.strip()
            or (typed and len(name) > MAX_NAME)
            or re.search(r"[\x00-\x1f\x7f]", name)
        ):
            raise ValueError(
                f"a {what}'s name is a line of 1 to {MAX_NAME} characters, not {name!r:.60}"
            )
        if slug(name) in seen:
            raise ValueError(
                f"the {what}s {seen[slug(name)]!r} and {name!r} would share the file name "
                f"{slug(name)!r}; make them differ in more than case and punctuation"
            )
        seen[slug(name)] = name
