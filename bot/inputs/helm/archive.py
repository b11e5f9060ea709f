"""A packaged subchart, unpacked in memory."""

import io
import posixpath
import zlib

from bot.base import limits
from bot.base.limits import PastLimit, Unreadable


def unpack(content: bytes, room: int) -> dict[str, bytes]:
    """The regular files of a `.tgz`, if they fit in `room` bytes."""
    import gzip
    import tarfile

    files: dict[str, bytes] = {}
    past = PastLimit(f"it unpacks past the limit of {limits.ARCHIVE_BYTES >> 20} MiB or {limits.ARCHIVE_FILES:,} files")
    try:
        plain = gzip.GzipFile(fileobj=io.BytesIO(content)).read(room + 1)
        if len(plain) > room:
            raise past
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as archive:
            for number, member in enumerate(archive):
                room -= member.size  # A sparse file is larger than its share of the archive.
                if number >= limits.ARCHIVE_FILES or room < 0:
                    raise past
                if member.isfile() and (file := archive.extractfile(member)):
                    files[posixpath.normpath(member.name.replace("\\", "/"))] = file.read()
    except (OSError, EOFError, zlib.error, tarfile.TarError):
        raise Unreadable("it is not a valid gzipped tar archive") from None
    return files
