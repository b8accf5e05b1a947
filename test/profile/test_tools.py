"""report, diff and merge, and the command's help. WARPHEAP names the command, and RIGHT_SIZE the example."""
import json
import os
import pty
import random
import re
import resource
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from whprof import ALLOCATIONS, COUNTS, COVERAGE, FREE, KERNEL, MOST, PEAK, REACHED, SITE, Profile, decode, encode, point_number, seal

HERE = Path(__file__).resolve().parent
CLI = HERE.parent.parent / "host" / "cli"
COMMAND = os.environ["WARPHEAP"]


def warpheap(*arguments, **more):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, timeout=120, check=False, **more)


def counters(size, number=1):
    return [1, size, number, 0, size * number, 0, 0, number] + [0] * 23


def save(name, profile):
    Path(name).write_bytes(encode(profile))
    return name


class Case(unittest.TestCase):
    def setUp(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))

    def output(self, *arguments):
        result = warpheap(*arguments)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def refused(self, message, *arguments, **more):
        result = warpheap(*arguments, **more)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn(message, result.stderr)


def random_profile(chance, mode):
    def figure():
        return chance.choice((0, chance.randrange(1000), chance.randrange(2**50), MOST - 5))

    sites = [(chance.choice((SITE, FREE)), chance.choice((b"a.cu", b"b/\xff.cu")), chance.randrange(1, 5), chance.choice((b"", b"x")))
             for _ in range(12)]
    identities = [(*site, chance.choice((b"", b"f", b"g"))) for site in dict.fromkeys(sites)]
    identities += [(SITE, b"", 0, b"malloc", chance.choice((b"k1", b"k2"))), (KERNEL, b"", 0, b"", chance.choice((b"k1", b"k2")))]
    launches = chance.choice((0, 3, 1024, 1025, 5000, 2**63))
    return Profile(mode, [figure() for _ in range(10)] + [launches],
                   {identity: [chance.randrange(2)] + [figure() for _ in range(30 if mode == COUNTS else 0)] for identity in identities},
                   [(chance.randrange(9), chance.randrange(3), chance.randrange(-1, 3), chance.choice((MOST, len(identities) - 1)))
                    for _ in range(point_number(launches))],
                   (chance.randrange(3), 1, chance.randbytes(2 * chance.randrange(4))))


class Merging(Case):
    def test_merges_are_exact_in_any_order_and_grouping(self):
        for seed in range(12):
            chance = random.Random(seed)
            profiles = [random_profile(chance, (COUNTS, COVERAGE)[seed % 3 == 0]) for _ in range(6)]
            names = [save(f"{n}", profile) for n, profile in enumerate(profiles)]
            self.output("merge", "-o", "all", *names)
            chance.shuffle(names)
            self.output("merge", *names[:2], "-o", "part")
            self.output("merge", "-o", "part", *names[2:], "part")
            self.assertEqual(Path("all").read_bytes(), Path("part").read_bytes(), seed)

            expected = {}
            for identity, values in (entry for profile in profiles for entry in profile.entries.items()):
                key = identity[:4] if identity[1] else identity
                expected[key] = [max(a, b) if n in (REACHED, PEAK) else min(a + b, MOST)
                                 for n, (a, b) in enumerate(zip(values, expected.get(key, [0] * 31)))]
            merged = decode(Path("all").read_bytes())
            self.assertEqual({identity[:4] if identity[1] else identity: values for identity, values in merged.entries.items()}, expected)
            self.assertEqual(merged.totals, [min(sum(values), MOST) if n < 5 else max(values)
                                             for n, values in enumerate(zip(*(profile.totals for profile in profiles)))])

    def test_timelines_merge_by_launch(self):
        short = Profile(totals=[1] * 10 + [3], points=[(5, 9, -1, MOST), (1, 1, 7, MOST), (2, 8, -1, MOST)])
        long = Profile(totals=[1] * 10 + [2048], points=[(3, 4, 0, MOST)] * 1024)
        self.output("merge", "-o", "both", save("short", short), save("long", long))
        self.assertEqual(decode(Path("both").read_bytes()).points, [(5, 9, 7, MOST), (3, 8, 0, MOST), *long.points[2:]])

    def test_memory_does_not_grow_with_the_files(self):
        save("one", Profile(entries={(SITE, b"a.cu", line, b"x", b"f"): counters(8) for line in range(1000)}))
        result = warpheap("merge", "-o", "all", *["one"] * 1000, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (8 << 20,) * 2))
        self.assertEqual(result.stderr, "")
        self.assertEqual({values[ALLOCATIONS] for values in decode(Path("all").read_bytes()).entries.values()}, {1000})

    def test_a_long_merge_shows_progress(self):
        screen, terminal = pty.openpty()
        with subprocess.Popen([COMMAND, "merge", "-o", "all", "/dev/stdin", save("one", Profile())], stdin=subprocess.PIPE, stderr=terminal) as merge:
            while not Path(f"/proc/{merge.pid}/fd/3").exists():
                time.sleep(0.01)
            time.sleep(1)
            merge.stdin.write(encode(Profile()))
        os.write(terminal, b"end")
        self.assertIn(b"merged 1 of 2 files", os.read(screen, 1000))


class BadFiles(Case):
    def test_each_is_refused_with_its_cause_and_nothing_is_lost(self):
        good = (HERE / "version1-counts.whprof").read_bytes()
        huge = Profile(totals=[0] * 11)
        header = bytearray(encode(huge))
        header[16:24], header[32:36] = (160 + (2**32 - 32) * 256).to_bytes(8, "little"), (2**32 - 32).to_bytes(4, "little")
        cases = [(b"", "it is empty"), (good[:5], "truncated"), (good[:100], "truncated"), (good[:-1], "truncated"),
                 (good + b"\n", "more follows its end"), (good.replace(b"\r\n", b"\n"), "as text"), (b'{"sites": []}', "not a warpheap profile"),
                 (b"\x81rforpl\xff" + bytes(200), "not a warpheap profile"), (good[:8] + b"\2" + good[9:], "newer format"),
                 (good[:-40] + b"?" + good[-39:], "checksum"), (seal(good[:36] + b"\4" + good[37:]), "contradicts itself"),
                 (bytes(header), "too large"), (encode(Profile(entries={(7, b"", 0, b"", b""): counters(1)})), "contradict"),
                 (encode(Profile(entries={(SITE, b"f" * 1024, 0, b"", b""): counters(1)})), "contradict"),
                 (encode(Profile(totals=[1] * 11, points=[(0, 0, 0, 0)])), "contradict"), (encode(Profile(COVERAGE)), "it has coverage")]
        Path("old").write_bytes(good)
        for data, message in cases:
            Path("bad").write_bytes(data)
            self.refused(message, "merge", "-o", "old", "old", "bad")
        self.refused("not a warpheap profile", "report", "/dev/zero")
        self.refused("Is a directory", "report", ".")
        self.refused("No such file", "merge", "-o", "old", "old", "none")
        self.refused("would replace the profile", "export", "--format=html", "-o", "./old", "old")
        self.refused("File too large", "merge", "-o", "old", "old", "old", restore_signals=False,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
        self.assertEqual((sorted(os.listdir()), Path("old").read_bytes()), (["bad", "old"], good))


class Reports(Case):
    def test_version_1_files_open_whole(self):
        for mode in "counts", "coverage":
            stored = json.loads((HERE / f"version1-{mode}.json").read_text())
            now = json.loads(self.output("report", "--json", HERE / f"version1-{mode}.whprof"))
            self.assertEqual({name: now[name] for name in stored}, stored)

    def test_the_text_report(self):
        entries = {(SITE, b"a.cu", line, b"l%d" % line, b"f"): counters(line << 10) for line in (1, 2, 3)}
        entries[SITE, b"a.cu", 9, b"\033[2J\n", b"g"] = [0] * 31
        entries[KERNEL, b"", 0, b"", b"step"] = counters(6 << 10)
        text = self.output("report", "--top", "2", save("p", Profile(totals=[1, 0, 1, 3 << 14, 1 << 14, 1 << 28, 0, 10 << 20, 0, 3, 0], entries=entries)))
        self.assertEqual(re.findall(r'"(.*)" at', text), ["l3", "l2", "?[2J?"])
        for part in "and 1 more", "heap_size=16M", "16 KiB or 25.0%", "depth of 3", "in step", "Reached 3 of 4":
            self.assertIn(part, text)

    def test_diff(self):
        def build(name, **sizes):
            return save(name, Profile(entries={(SITE, b"a.cu", 1, label.encode(), b"f"): counters(size) for label, size in sizes.items()}))
        names = build("old", same=5, grows=10, goes=7), build("new", comes=100, grows=4106, same=5)
        self.assertEqual([(site["label"], site["peak_bytes"]) for site in json.loads(self.output("diff", "--json", *names))["sites"]],
                         [("grows", 4096), ("comes", 100), ("goes", -7)])
        self.assertRegex(self.output("diff", *names), r'\+4 KiB .*"grows".*\n.*newly reached: "comes".*\n +-7 B .*no longer reached')
        self.refused("one mode", "diff", "old", save("covered", Profile(COVERAGE)))

    def test_the_example_goes_from_an_oversized_heap_to_the_right_one(self):
        example = os.environ["RIGHT_SIZE"]
        self.output("run", "--check", "basic", "--profile", "p", "--", example)
        size = re.search(r"heap_size=(\d+)M", self.output("report", "p"))
        self.assertLess(int(size[1]), 100)
        for options, says in (size[0], ""), (f"heap_size={int(size[1]) // 2}M", "warpheap: out of memory"):
            result = subprocess.run([example], env={**os.environ, "WARPHEAP_OPTIONS": options}, capture_output=True, text=True, check=False)
            self.assertEqual(result.stderr[:23], says)


class Help(Case):
    def complete(self, *words):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _warpheap "$1"; echo "${COMPREPLY[@]}"'
        return subprocess.check_output(["bash", "-c", script, CLI / "completion.bash", COMMAND, *words], text=True).split()

    def test_the_manual_and_the_completions_have_every_command_and_option(self):
        manual = subprocess.run(["groff", "-ww", "-man", "-Tascii", "-P-cbou", CLI / "warpheap.1"], capture_output=True, text=True, check=True)
        self.assertEqual(manual.stderr, "")
        commands = self.complete("")[2:]
        self.assertEqual(commands, ["run", "peek", "report", "diff", "merge", "export"])
        for command in commands:
            self.assertIn(f"For example:\n  warpheap {command}", self.output(command, "--help"))
            for word in command, *self.complete(command, "--"):
                self.assertIn(word, manual.stdout)
                self.assertIn(word, (CLI / "completion.zsh").read_text())
        self.assertEqual((self.complete("run", "--prof"), self.complete("export", "--format", "=", "p")),
                         (["--profile", "--profile-mode"], ["pprof", "perfetto"]))
        self.assertRegex(self.output("--version"), r"^warpheap \d+\.\d+\.\d+\n$")

    def test_mistakes_are_named(self):
        for message, line in (("'--check'", "report --check full p"), ("'-x'", "merge -x"), ("needs -o", "merge p"), ("not '-1'", "report --top -1 p"),
                              ("two profiles", "diff p"), ("a profile is needed", "report"), ("not 'svg'", "export --format svg p"),
                              ("needs --format", "export p"), ("not 'all'", "run --profile-mode all true"), ("cannot write no/p", "run --profile no/p true")):
            self.refused(message, *line.split())
