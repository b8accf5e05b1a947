"""What `warpheap run` reports on planted faults. `build` runs this in the folder of the programs."""
import json
import os
import pty
import re
import signal
import subprocess
import unittest
from pathlib import Path

from harness import BACK_END, SIMULATED, LAUNCHER, THREADS, line_of, only, plain, planted, run

SHAPES = {"small": (100, 0), "one granule": (16, 0), "large": (40001, 0), "aligned": (72, 256), "page-aligned": (9, 32768)}


class Case(unittest.TestCase):
    def expect(self, found, **fields):
        self.assertEqual({name: found.get(name) for name in fields}, fields)

    def one(self, result, kernel, **fields):
        self.assertEqual((result.returncode, len(result.report["findings"])), (23, 1), result.stderr)
        finding = result.report["findings"][0]
        self.expect(finding, **fields)
        self.assertRegex(finding["kernel"], rf"^{kernel}($|\(arguments\)$| \(target region at line \d+\)$)")
        return finding

    def clean(self, result):
        self.assertEqual((result.returncode, result.stderr, result.report["findings"]), (0, "", []))
        self.assertTrue(result.report["complete"])

    def each_shape(self, steps, kind, level="full", offset=None, free_line=None):
        for shape, (size, alignment) in SHAPES.items():
            with self.subTest(shape=shape, level=level):
                result = run(planted(steps.format(size=size) + " check", size=size, alignment=alignment), "--check", level, options="heap_size=256M" if kind == "use-after-free" and size > 999 else "")
                finding = self.one(result, "take", kind=kind, blocks=THREADS, bytes=THREADS * size,
                                   label="aligned_alloc" if alignment else "row",
                                   line=line_of("aligned" if alignment else "take"))
                self.assertTrue(finding["file"].endswith("planted.c"))
                self.assertLess(finding["block"] * 64 + finding["thread"], THREADS)
                self.assertEqual(finding.get("free", {}).get("line"), free_line and line_of(free_line))
                if offset:
                    self.assertEqual(finding["offset"], int(offset.format(size=size)))


class Kinds(Case):
    def test_clean(self):
        for size, alignment in [*SHAPES.values(), (0, 0), (15, 0), (16384, 0), (8000, 8192), (5 << 20, 0)]:
            pokes = f"poke=0 poke={size - 1}" if size else ""
            self.clean(run(planted(f"take {pokes} give check", 70 if size < 1 << 20 else 1, size, alignment)))

    def test_leak(self):
        for level in "leaks", "full":
            self.each_shape("take", "leak", level)

    def test_double_free(self):
        for level in "leaks", "full":
            self.each_shape("take give give_again", "double-free", level, free_line="again")
        self.expect(run(planted("take give give_again")).report["findings"][0]["first_free"], line=line_of("give"), label="drop")

    def test_two_lanes_free_one_block(self):
        for level in "basic", "leaks", "full":
            for size, alignment in SHAPES.values():
                self.one(run(planted("take give_in_pairs", size=size, alignment=alignment), "--check", level),
                         "give_in_pairs" if level == "basic" else "take", kind="double-free", blocks=THREADS)

    def test_interior_free(self):
        for level in "leaks", "full":
            self.each_shape("take give=8 give", "invalid-free", level, "8", "give")
            self.one(run(planted("take give=32768 give", size=100000), "--check", level), "take", kind="invalid-free", offset=32768)

    def test_foreign_free(self):
        for level in "basic", "full":
            self.one(run(planted("give_foreign"), "--check", level), "give_foreign", kind="invalid-free", blocks=THREADS,
                     label="foreign", line=line_of("foreign"))

    def test_overflow(self):
        self.each_shape("take poke={size} give", "overflow", offset="{size}", free_line="give")
        self.each_shape("take poke={size} keep", "overflow", offset="{size}")
        self.one(run(planted("take poke=100 reset")), "take", kind="overflow", blocks=THREADS)

    def test_underflow(self):
        self.each_shape("take poke=-1 give", "underflow", offset="-1", free_line="give")
        self.each_shape("take poke=-1 keep", "underflow", offset="-1")

    def test_use_after_free(self):
        self.each_shape("take give poke=5", "use-after-free", offset="5", free_line="give")

    def test_use_after_free_outlives_the_quarantine(self):
        for size, rounds in (1000, 20), (100001, 1):
            result = run(planted(f"take give poke=999 churn={rounds} check", 4 if size > 1000 else THREADS, size), options="heap_size=8M")
            finding = self.one(result, "take", kind="use-after-free", offset=999, blocks=4 if size > 1000 else THREADS)
            self.expect(finding["free"], line=line_of("give"))

    def test_fresh_memory_has_a_pattern(self):
        self.clean(run(planted("take expect_pattern=190 give zeros expect_pattern=0 give", size=1001)))

    def test_realloc(self):
        for level in "leaks", "full":
            for size in 3, 110, 5000, 40000:
                self.one(run(planted(f"take resize={size}"), "--check", level), "resize", kind="leak",
                         bytes=THREADS * size, label="realloc", line=line_of("resize"))
        for size in 3, 110, 5000:
            self.one(run(planted(f"take resize={size} poke={size} give")), "resize", kind="overflow", offset=size)
            self.clean(run(planted(f"take resize={size} poke={size - 1} give check")))

    @only("emu", "cuda")
    def test_stack_order(self):
        self.clean(run(planted("frames=0")))
        for size in 16, 100000:
            self.one(run(planted("frames=1", size=size), "--check", "basic"), "frames", kind="stack-order", blocks=THREADS)

    def test_out_of_memory_explains_itself(self):
        for level in "leaks", "full":
            for size, alignment, fits in (4096, 0, 248), (100000, 0, 8), (4096, 4096, 248):
                steps = planted("take " * (fits + 2) + "reset", 1, size, alignment)
                result = run(steps, "--check", level, options="heap_size=1M")
                finding = self.one(result, "take", kind="out-of-memory", request=size, heap_bytes=1 << 20)
                served = fits + 2 - finding["blocks"]
                self.assertGreaterEqual(served, fits * (3 if alignment else 4) // 4)
                self.expect(finding, bytes=size * finding["blocks"], live_bytes=size * served)
                self.expect(finding["holders"][0], bytes=size * served, blocks=served)
                self.assertIn("heap_size=2M", result.stderr)
                self.clean(run(steps, "--check", level, options=f"heap_size={finding['heap_size_to_try']}"))

    def test_what_fits_unchecked_fits_checked(self):
        for size, threads in (16, 60000), (1, 60000), (8192, 120), (16384, 60):
            steps = planted("take give take give", threads, size)
            self.assertEqual(plain(steps, "heap_size=1M").stderr, "")
            self.clean(run(steps, options="heap_size=1M"))

    @unittest.skipUnless(SIMULATED, "needs a simulator")
    def test_hostile_schedules(self):
        for seed in "1", "2", "3":
            chaos = ("--chaos", seed, "--sms", "4")
            self.clean(run(planted("churn=40 check", 512, 1000, chaos=chaos), options="heap_size=2M"))
            self.one(run(planted("take give_in_pairs", chaos=chaos)), "take", kind="double-free", blocks=THREADS)


class Sites(Case):
    def test_a_million_leaks_take_a_few_lines(self):
        result = run(planted("take", 1 << 20, 24), "--check", "leaks", options="heap_size=64M")
        self.one(result, "take", blocks=1 << 20, bytes=24 << 20)
        self.assertLess(len(result.stderr.splitlines()), 10)
        self.assertIn("SUMMARY: warpheap: 25165824 bytes leaked in 1048576 blocks.", result.stderr)

    def test_hidden_caller(self):
        self.one(run(planted("through_helper")), "through_helper", label="malloc", bytes=7000,
                 line=None if BACK_END == "cuda" else line_of("helper", "helper.c"))

    def test_largest_first(self):
        findings = run(planted("through_helper take take odd_label odd_label odd_label")).report["findings"]
        self.assertEqual([finding["bytes"] for finding in findings], [21000, 14000, 7000])

    def test_labels_stay_text(self):
        result = run(planted("odd_label"))
        self.one(result, "odd_label", label='\033[2J%s"?é\n')
        self.assertIn('"?[2J%s"?é?"', result.stderr)

    def test_full_tables_count_what_they_drop(self):
        findings = run(planted("numbered_labels", 5000, 8), "--check", "leaks").report["findings"]
        self.assertEqual(sum(finding["blocks"] for finding in findings), 5000)
        self.assertIn("0007", [finding["label"] for finding in run(planted("numbered_labels", 8)).report["findings"]])
        result = run(planted("numbered_labels=1", 2000, 8), "--check", "basic")
        self.assertGreater(result.report["dropped"], 0)
        self.assertEqual(result.report["dropped"] + sum(finding["blocks"] for finding in result.report["findings"]), 2000)
        self.assertIn(f"{result.report['dropped']} more were dropped", result.stderr)

    def test_blocks_on_purpose_are_no_leaks(self):
        for level in "leaks", "full":
            for steps in "take keep", "take keep give", "take reset", "take give_at_exit":
                self.clean(run(planted(steps), "--check", level))

    @only("cuda")
    def test_every_launch_route_names_its_kernel(self):
        result = run([LAUNCHER, "./launches"])
        self.assertEqual({finding["bytes"]: finding["kernel"] for finding in result.report["findings"]},
                         {n: f"void leak<{n}>()" for n in range(1, 8)})
        self.assertEqual(result.report["exit_status"], 0)

    @only("openmp")
    def test_regions(self):
        for level in "leaks", "full":
            self.clean(run([LAUNCHER, "./regions"], "--check", level))
        kernel = f"main (target region at line {line_of('region', 'regions.cpp')})"
        self.assertEqual([(f["kernel"], f["label"], f["line"], f["bytes"]) for f in run([LAUNCHER, "./regions", "leak"]).report["findings"]],
                         [(kernel, "new[]", line_of("new", "regions.cpp"), 24), (kernel, "omp_alloc", line_of("omp_alloc", "regions.cpp"), 7)])


class Ends(Case):
    def test_a_kernel_faults_on_its_null(self):
        result = run(planted("take take poke", 200, 4096), options="heap_size=1M")
        finding = self.one(result, "take", kind="out-of-memory", request=4096)
        self.expect(finding["holders"][0], line=line_of("take"))
        self.assertFalse(result.report["complete"])
        self.assertGreaterEqual(result.report["live"][0]["blocks"], 200)

    def test_signals(self):
        for number in signal.SIGABRT, signal.SIGKILL, signal.SIGTERM:
            result = run(planted(f"take give give_again through_helper raise={number:d}"))
            self.one(result, "take", kind="double-free", blocks=THREADS)
            self.expect(result.report, signal=number, complete=False)
            self.expect(result.report["live"][0], label="malloc", bytes=7000)
            self.assertEqual(run(planted(f"take give raise={number:d}")).returncode, -number)

    @only("cuda")
    def test_device_reset(self):
        result = run(planted("take give give_again take device_reset take give give_again take device_reset"))
        self.assertEqual([(f["kind"], f["blocks"]) for f in result.report["findings"]], [("double-free", 140), ("leak", 140)])
        self.assertTrue(result.report["complete"])

    @unittest.skipUnless(SIMULATED and BACK_END == "cuda", "needs several devices")
    def test_every_device(self):
        findings = run(planted("take device=2 take take", chaos=("--devices", "3"))).report["findings"]
        self.assertEqual(sorted((f["device"], f["blocks"]) for f in findings), [(0, 70), (2, 140)])

    def test_every_process(self):
        one = " ".join(planted("take"))
        findings = run(["sh", "-c", f"{one} & {one} take"]).report["findings"]
        self.assertEqual((sorted(f["blocks"] for f in findings), len({f["pid"] for f in findings})), ([70, 140], 2))

    @only("emu")
    def test_a_forked_child_has_its_own_findings(self):
        findings = run(planted("give_foreign fork take")).report["findings"]
        self.assertEqual(sorted((f["kind"], f["blocks"]) for f in findings), [("invalid-free", 70), ("leak", 70), ("leak", 70)])

    def test_peek(self):
        job = subprocess.Popen(["warpheap", "run", "--", *planted("take pause give")], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        with job:
            self.assertEqual(job.stdout.readline(), b"paused\n")
            seen = plain(["warpheap", "peek", "--json", "peek.json", str(job.pid)])
            job.stdin.write(b"\n")
        self.assertIn('7000 bytes in 70 blocks: "row"', seen.stdout)
        self.expect(json.loads(Path("peek.json").read_text())["live"][0], bytes=7000, line=line_of("take"))
        self.assertEqual((seen.returncode, job.returncode), (0, 0))

    def test_without_the_command(self):
        result = plain(planted("take poke=100 give take"), "check=full")
        self.assertEqual(result.returncode, 0)
        self.assertIn("SUMMARY: warpheap: 70 overflow, 7000 bytes leaked in 70 blocks.", result.stderr)

    def test_snapshots(self):
        result = plain(planted("slow_leak", 32, 64, program="./snapshots"))
        self.assertEqual(result.stdout, f"1 1 3200 204800 row {line_of('take')} 1\n")
        self.assertEqual(result.stderr.count("Leak: 204800 bytes in 3200 blocks"), 1)
        self.assertEqual(plain(planted("slow_leak", program="./snapshots"), "check=basic").returncode, 9)


class Watching(Case):
    def nulls(self, options, threads=THREADS):
        result = run(planted("take keep count_nulls", threads), options=options)
        self.assertEqual({(f["kind"], f["label"]) for f in result.report["findings"]} - {("leak", "NULL")}, set())
        return sum(finding["blocks"] for finding in result.report["findings"])

    def test_injection(self):
        self.assertEqual(self.nulls("fail_nth=5"), 1)
        self.assertEqual(self.nulls("fail_label=row"), THREADS)
        self.assertEqual(self.nulls("fail_label='no such':fail_nth=1"), 0)
        counts = [self.nulls(f"fail_label=row:fail_rate=10%:fail_seed={seed}", 4000) for seed in (1, 1, 2)]
        self.assertTrue(counts[0] == counts[1] != counts[2] and all(330 < count < 470 for count in counts), counts)
        self.clean(run(planted("through_helper"), options="fail_label=malloc"))

    @only("emu", "cuda")
    def test_slot_chains_are_traced_and_not_made_to_fail(self):
        result = plain(planted("frames", 1), "trace=1:fail_rate=1")
        self.assertEqual(re.findall(r'"(.*)"', result.stderr)[::2], ["Warp master slot allocation", "Sharing environment end"])

    def test_trace(self):
        for level in "basic", "full":
            lines = plain(planted("take give", 2, 96), f"trace=1:check={level}").stderr.splitlines()
            events = [re.fullmatch(r'warpheap: (\w+) 96 bytes at (\w+): "(\w+)" at .*, block 0, thread (\d)', line).groups() for line in lines]
            self.assertEqual([(kind, label) for kind, _, label, _ in events], [("malloc", "row")] * 2 + [("free", "drop")] * 2)
            self.assertEqual({event[1::2] for event in events[:2]}, {event[1::2] for event in events[2:]})

    @only("emu")
    def test_a_full_trace_counts_what_it_drops(self):
        lines = plain(planted("churn=300", 1000), "trace=1").stderr.splitlines()
        self.assertEqual(len(lines) - 1 + int(re.search(r"dropped (\d+)", lines[-1])[1]), 600000)


@only("emu")
class Command(Case):
    def suppressed(self, rules):
        Path("rules").write_bytes(rules)
        return run(planted("take give give_again take through_helper"), "--suppressions", "rules")

    def test_suppressions(self):
        for rules, left in ((b"", 3), (b"kind:leak", 1), (b"label:row", 1), (b"leak label:row", 2), (b"label:again", 2),
                            (b"kernel:^through_*r$", 2), (b"kernel:^helper", 3), (b"file:helper.c", 2), (b"label:r?w", 3),
                            (b"\xef\xbb\xbf# why\r\n\r\n  Kind : LEAK \r\nkind:double-free\r", 0)):
            result = self.suppressed(rules)
            self.assertEqual((len(result.report["findings"]), result.report["suppressed"], result.returncode),
                             (left, 3 - left, 23 if left else 0), rules)
        self.clean(run(planted("take"), options="suppressions=rules"))
        self.assertEqual(plain(planted("take"), "check=leaks:suppressions=rules").stderr, "")

    def test_bad_input_is_refused_before_the_program_runs(self):
        for rules, message in ((b"\n\nkernal:x", "rules:3: cannot read 'kernal:x'"), (b"kind:lek", "the kinds are"),
                               (b"label:", "nothing follows"), ("kind:leak".encode("utf-16"), "not UTF-16")):
            result = self.suppressed(rules)
            self.assertEqual((result.returncode, result.report), (2, None))
            self.assertIn(message, result.stderr)
        for flags, options, message in ((["--check", "all"], "", "not 'all'"), (["--chek"], "", "'--chek'"),
                                        (["--suppressions", "none"], "", "cannot read none"),
                                        (["--json", "no/such"], "", "cannot write no/such"), ([], "fail_rate=2", "fail_rate needs")):
            result = run(["echo", "ran"], *flags, options=options)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(message, result.stderr)
        self.assertEqual(run(["./none"]).returncode, 127)
        self.assertEqual(list(Path().glob("*.part")), [])

    def test_an_unlinked_program_never_passes(self):
        result = run(["true"])
        self.assertEqual((result.returncode, result.report["linked"]), (2, False))
        self.assertIn("no process that is linked with warpheap", result.stderr)

    def test_a_clean_program_keeps_its_status_input_and_output(self):
        result = run(planted("take pause give exit=7"), input="\n")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (7, "paused\n", ""))

    def test_signals_are_passed_on(self):
        with subprocess.Popen(["warpheap", "run", "--", *planted("take give pause")], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
            job.stdout.readline()
            job.send_signal(signal.SIGUSR1)
            self.assertEqual(job.wait(), -signal.SIGUSR1)
        self.assertEqual(list(Path("/dev/shm").glob(f"warpheap-job-{job.pid}-*")), [])

    def test_what_a_killed_command_left_is_removed(self):
        with subprocess.Popen(["warpheap", "run", "--", *planted("take pause")], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            job.stdout.readline()
            folder = next(Path("/dev/shm").glob(f"warpheap-job-{job.pid}-*"))
            os.utime(folder, (0, 0))
            run(["true"])
            self.assertTrue(folder.exists())
            job.kill()
        run(["true"])
        self.assertFalse(folder.exists())

    def test_ranks_write_their_own_files(self):
        plain(["env", "SLURM_PROCID=3", "warpheap", "run", "--json", "ranked", "--", *planted("take")])
        self.assertEqual([path.name for path in Path().glob("ranked*")], ["ranked.3"])

    def test_colour_only_on_a_terminal(self):
        screen, terminal = pty.openpty()
        subprocess.run(["warpheap", "run", "--", *planted("take")], stderr=terminal, env={**os.environ, "TERM": "xterm", "NO_COLOR": ""}, check=False)
        shown = b""
        while b"SUMMARY" not in shown:
            shown += os.read(screen, 4096)
        self.assertIn(b"\033[1;34mLeak", shown)
        self.assertNotIn("\033", run(planted("take")).stderr)
