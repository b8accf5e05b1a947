"""Each export, in its real reader. No Debian package has Perfetto's, so the trace is held to the trace event format."""
import json
import subprocess
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from test_tools import HERE, Case, counters, save
from whprof import COVERAGE, FREE, KERNEL, MOST, SITE, Profile

MARKUP = ["</script><script>document.title='run'</script>", "<img src=x onerror=\"document.title='run'\">", "<!--<script>", "&amp; PROFILE_JSON"]


def with_markup():
    entries = {(SITE, f"<i>{n}.cu".encode(), 3, label.encode(), label.encode()): counters(10**n, 9 - n) for n, label in enumerate(MARKUP)}
    entries[KERNEL, b"", 0, b"", MARKUP[0].encode()] = counters(1)
    return Profile(totals=[1] * 10 + [2], entries=entries, points=[(5, 9, -1, len(MARKUP)), (1, 5, 7, MOST)], map=(5, 1, bytes([9, 0, 0, 255, 0, 0])))


class Exports(Case):
    def browser(self):
        options = webdriver.ChromeOptions()
        for argument in "--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND":
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        self.addCleanup(browser.quit)
        return browser

    def test_pprof(self):
        self.output("export", "-o", "p.pb.gz", save("p", Profile(entries={(SITE, b"a.cu", 7, b"row", b"grow"): counters(100, 3),
                                                                          (SITE, b"a.cu", 9, b"", b""): counters(5)})))
        def top(*flags):
            text = subprocess.check_output(["go", "tool", "pprof", "-top", "-symbolize=none", *flags, "p.pb.gz"], text=True)
            return {" ".join(row.split()[5:]).removesuffix(" (inline)"): row.split()[3] for row in text.partition("cum%\n")[2].splitlines()}
        self.assertEqual(top(), {"row": "100B", "grow": "100B", "(no label)": "5B"})
        self.assertEqual(top("-sample_index=alloc_space", "-lines")["row a.cu:7"], "300B")

    def test_lcov(self):
        Path("a b.cu").write_text("line\n" * 9)
        sites = {(SITE, 2, b"x"): 1, (SITE, 2, b"y"): 0, (FREE, 1, b"x"): 1, (SITE, 5, b"z"): 0}
        entries = {(kind, b"a b.cu", line, label, b"f"): [reached] for (kind, line, label), reached in sites.items()}
        self.output("export", "-o", "p.info", save("p", Profile(COVERAGE, entries={**entries, (SITE, b"", 0, b"malloc", b"k"): [1]})))
        said = subprocess.check_output(["genhtml", "--branch-coverage", "-o", "pages", "p.info"], text=True, stderr=subprocess.STDOUT)
        self.assertRegex(said, r"(?s)2 of 3 lines.*2 of 4 branches")
        self.assertNotIn("WARNING", said)

    def test_a_path_cannot_add_lines_to_a_tracefile(self):
        text = self.output("export", "--format", "lcov", save("p", Profile(entries={(SITE, b"a\nDA:1,1", 2, b"", b""): counters(1, 4)})))
        self.assertEqual([line for line in text.splitlines() if line.startswith("DA")], ["DA:2,4"])

    def test_perfetto(self):
        events = json.loads(self.output("export", "--format", "perfetto", save("p", with_markup())))["traceEvents"]
        self.assertEqual([(e["name"], e["ts"], e["dur"], e["pid"], e["tid"]) for e in events if e["ph"] == "X"],
                         [(MARKUP[0], 0, 1000, 1, 1), ("unknown kernel", 1000, 1000, 1, 1)])
        self.assertEqual([(e["name"], e["ts"], e["args"]["value"]) for e in events if e["ph"] == "C"],
                         [("live_bytes", 0, 5), ("peak_bytes", 0, 9), ("live_bytes", 1000, 1), ("peak_bytes", 1000, 5), ("fragmented_bytes", 1000, 7)])
        self.refused("needs a timeline", "export", "--format", "perfetto", save("covered", Profile(COVERAGE)))

    def test_the_page(self):
        browser = self.browser()
        def show(profile):
            self.output("export", "-o", "p.html", profile)
            browser.get(Path("p.html").resolve().as_uri())
            self.assertEqual((browser.get_log("browser"), browser.title), ([], "warpheap profile"))
        def texts(selector):
            return [element.get_attribute("textContent") for element in browser.find_elements(By.CSS_SELECTOR, selector)]

        for profile in HERE / "version1-counts.whprof", HERE / "version1-coverage.whprof", save("empty", Profile()), save("p", with_markup()):
            show(profile)
            stored = json.loads(self.output("report", "--json", profile))
            self.assertEqual([len(texts(part)) for part in ("tbody tr", "#timeline g", "#map rect")],
                             [len(stored["sites"] + stored["free_sites"]), len(stored["timeline"]), len(stored["map"]["small"])])
        self.assertEqual((texts("td:first-child"), texts("img, i")), (MARKUP[::-1], []))
        self.assertIn(MARKUP[0], texts("#timeline title")[0])
        self.assertEqual(texts("#histogram title"), ["16 B: 30"])
        for order in MARKUP, MARKUP[::-1]:
            browser.find_element(By.XPATH, "//button[.='Allocations']").click()
            self.assertEqual(texts("td:first-child"), order)
        browser.find_element(By.ID, "filter").send_keys("IMG")
        self.assertEqual((texts("td:first-child"), texts("#histogram title")), ([MARKUP[1]], ["16 B: 8"]))
