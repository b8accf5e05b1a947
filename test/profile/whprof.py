"""The profile format, written from docs/profile-format.md alone, so that tests can make and read any file."""
import struct
from dataclasses import dataclass, field

MAGIC = b"\x89WHP\r\n\x1a\n"
COVERAGE, COUNTS = 1, 2
SITE, FREE, KERNEL = range(3)
REACHED, PEAK, ALLOCATIONS, FREES, SIZE, LIVE, FAILURES, FIRST_BIN = range(8)
HEADER = struct.Struct("<8sIIQQIIII11QQII")
POINT = struct.Struct("<QQqQ")
MOST = 2**64 - 1

Identity = tuple[int, bytes, int, bytes, bytes]  # kind, file, line, label, function


@dataclass
class Profile:
    mode: int = COUNTS
    totals: list[int] = field(default_factory=lambda: [1] + [0] * 10)
    entries: dict[Identity, list[int]] = field(default_factory=dict)
    points: list[tuple[int, int, int, int]] = field(default_factory=list)
    map: tuple[int, int, bytes] = (0, 0, b"")  # live size, pages in a cell, cells


def counters_of(mode: int) -> struct.Struct:
    return struct.Struct("<31Q" if mode == COUNTS else "B")


def seal(data: bytes) -> bytes:
    sums = [1, 2, 3, 4]
    for n, (word,) in enumerate(struct.iter_unpack("<Q", data[32:])):
        word = (sums[n % 4] ^ word) * 0x9e3779b97f4a7c15 & MOST
        sums[n % 4] = (word << 29 | word >> 35) & MOST
    return data[:16] + struct.pack("<QQ", len(data), sum(sums) & MOST) + data[32:]


def encode(profile: Profile) -> bytes:
    text = b"".join(b"\0".join((file, label, function, b"")) for _, file, _, label, function in profile.entries)
    live_size, cell_page_number, cells = profile.map
    shape = (8, 31) if profile.mode == COUNTS else (1, 1)
    data = b"".join([
        HEADER.pack(MAGIC, 1, profile.mode, 0, 0, len(profile.entries), *shape, len(text), *profile.totals, live_size,
                    len(cells) // 2, cell_page_number),
        *(POINT.pack(*point) for point in profile.points),
        *(struct.pack("<II", kind, line) for kind, _, line, _, _ in profile.entries),
        *(counters_of(profile.mode).pack(*counters) for counters in profile.entries.values()), cells, text])
    return seal(data + bytes(-len(data) % 32))


def point_number(launch_number: int) -> int:
    while launch_number > 1024:
        launch_number = (launch_number + 1) // 2
    return launch_number


def decode(data: bytes) -> Profile:
    assert seal(data) == data
    _, _, mode, _, _, number, _, _, text_size, *totals, live_size, cell_number, cell_page_number = HEADER.unpack_from(data)
    parts, at = [], HEADER.size
    for size in POINT.size * point_number(totals[10]), 8 * number, counters_of(mode).size * number, 2 * cell_number, text_size:
        parts.append(data[at:at + size])
        at += size
    points, entries, counters, cells, text = parts
    words = text.split(b"\0")
    identities = [(kind, words[3 * n], line, words[3 * n + 1], words[3 * n + 2])
                  for n, (kind, line) in enumerate(struct.iter_unpack("<II", entries))]
    return Profile(mode, totals, dict(zip(identities, map(list, counters_of(mode).iter_unpack(counters)))),
                   [(live, peak, fragmented, kernel) for live, peak, fragmented, kernel in POINT.iter_unpack(points)], (live_size, cell_page_number, cells))
