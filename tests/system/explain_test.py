"""icfuzz explain"""

import random
import re
import unittest
from html.parser import HTMLParser

from build_support import SOURCE, signatures
from race_support import RACY, SCENARIOS, ZOMBIE_PATCH, ZOMBIE_SIGNATURE, zombie_bug
from support import FAULTY, FIRING, LEAK, PASSING, RACE, ToolTest, two_bugs

ADDRESS = ["--sanitizer", "address"]
USE_AFTER_FREE = "icfuzz 1\nm0 use 0 until racy.use\nm1 drop\n"
DEADLOCK = "icfuzz 1\nm0 lock_both 0 until racy.lock 2\nm1 lock_both 1\n"


def flat(text):
    """Without the wrapping and the columns."""
    return " ".join(word for word in text.split() if word not in ("|", ":"))


def section(output, heading):
    return re.search(rf"^{heading}\n=+\n((?s:.*?))(?=^.*\n=+$|\Z)", output, re.MULTILINE)[1]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return {value for key, value in self.attributes if key == name}


class ExplainTest(ToolTest):
    def assert_in_order(self, text, *phrases):
        rest = flat(text)
        for phrase in phrases:
            self.assertIn(phrase, rest)
            rest = rest.split(phrase, 1)[1]

    def zombie_story(self, *flags):
        reproducer = ZOMBIE_PATCH.with_suffix(".ic")
        result = self.icfuzz("explain", reproducer, *ADDRESS, *flags, tool=zombie_bug())
        self.assert_exit(result, 1, ZOMBIE_SIGNATURE)
        return result.stdout

    def test_the_summary_alone_tells_the_race_of_the_zombie(self):
        story = self.zombie_story()
        self.assertTrue(story.startswith("FAILED: Invariant 11 is broken."))
        self.assert_in_order(
            section(story, "The steps that matter"),
            "make_zombie(n0) begins",
            "(clear_ic_callsites); n0 is not_entrant",
            "expected: tries to move n0 to zombie",
            "n0 owns no ICStub",
            "sweeper: is parked at retire.lock, inside make_zombie(n0)",
            "gc, in concurrent unlinking: ICStub b2 is made for n0.virtual",
            "n0: not_entrant -> zombie",
            "make_zombie(n0) returns; n0 owns ICStub b2",
            "observed: clean through ICStub b2",
            "ICStub b2 is finalised into n0.virtual, while n0 is zombie",
        )
        self.assert_in_order(section(story, "The life of ICStub b2"), "is made", "is finalised")
        self.assertIn("compiled from A.s", section(story, "Names"))

    def test_the_manual_quotes_real_output(self):
        story = self.zombie_story()
        manual = (SOURCE / "docs" / "tutorial.md").read_text()
        quotations = re.findall(r"```text\n(.*?)```", manual, re.DOTALL)
        self.assertGreaterEqual(len(quotations), 3)
        for quotation in quotations:
            self.assertIn(quotation, story)

    def test_replay_stops_at_the_first_finding(self):
        story = self.zombie_story()
        first = re.search(r"signature: (\S+)  \(replay stops here\)", story)[1]
        self.assert_fails_as(self.run_printed("replay", story), first)

    def test_a_holder_is_followed_from_its_birth_to_the_harm(self):
        result = self.icfuzz("explain", RACE.reproducer, *ADDRESS, tool=two_bugs())
        self.assert_exit(result, 1, RACE.signature)
        life = section(result.stdout, "The life of CompiledICHolder h1")
        self.assert_in_order(life, "is made: {A.v, A}", "passes to site", "is freed at once")
        self.assert_in_order(section(result.stdout, "In short"), "is parked at code.", "Meanwhile")

        result = self.icfuzz("explain", LEAK.reproducer, *ADDRESS, tool=two_bugs())
        self.assert_exit(result, 1, LEAK.signature)
        self.assertIn("is not in the release queue", flat(result.stdout))

    def test_a_pass_shows_columns_patches_and_stops(self):
        result = self.icfuzz("explain", self.write("pass.ic", PASSING))
        self.assert_exit(result, 0, "PASSED", "m0 call n0 virtual A")
        self.assertEqual(signatures(result.stdout), set())
        timeline = section(result.stdout, "Timeline")
        headings = re.findall(r"^([ :]+)(\w+)$", timeline, re.MULTILINE)
        starts = {name: len(indent) for indent, name in headings}
        self.assertLess(starts["m0"], starts["m1"])
        self.assertLess(starts["m1"], starts["compiler"])
        self.assertRegex(timeline, r"before e8[0-9a-f]{8}  call .*\n.*after  e8[0-9a-f]{8}  call ")
        self.assertIn("before 48b8ffffffffffffffff  movabs rax, 0xffffffffffffffff", timeline)
        self.assert_in_order(timeline, "is parked at code.call", "waits at", "for m1", "goes on")

    def test_routine_steps_are_folded_and_keep_their_numbers(self):
        file = self.write("pass.ic", PASSING)
        brief, full = (self.icfuzz("explain", file, *flags).stdout for flags in ([], ["-v"]))
        self.assertNotIn("polls for a safepoint", brief)
        self.assertIn("polls for a safepoint", full)
        numbers = [int(number) for number in re.findall(r"^ *\[(\d+)\]", full, re.MULTILINE)]
        self.assertEqual(numbers, list(range(1, len(numbers) + 1)))
        for line in re.findall(r"^ *\[\d+\].*", brief, re.MULTILINE):
            self.assertIn(line, full)

    def test_no_step_is_left_in_the_words_of_the_harness(self):
        header = (SOURCE / "include" / "icfuzz" / "jdk17.h").read_text()
        steps = {name for name in re.findall(r'X\(\w+,[\s\\]*"(\w+)"', header) if "_" in name}
        self.assertIn("retire_begin", steps)
        flags = ["--verbose", "--target=interleaved", "--sanitizer=none"]
        for scenario in sorted(SCENARIOS.glob("*.ic")):
            result = self.icfuzz("explain", scenario, *flags)
            self.assert_exit(result, 0)
            self.assertEqual(steps & set(result.stdout.split()), set(), scenario)

    def test_any_bytes_have_a_story(self):
        chance = random.Random(1)
        for size in (0, 8, 200, 8200):
            file = self.write("bytes", chance.randbytes(size))
            self.assert_exit(self.icfuzz("explain", file, *ADDRESS, "--html", "page"), 0, "PASSED")

    def test_a_sanitizers_report_ends_the_story(self):
        result = self.icfuzz("explain", self.write("a.ic", USE_AFTER_FREE), *RACY, *ADDRESS)
        self.assert_fails_as(result, "sanitizer:heap-use-after-free-after-racy.use")
        self.assert_in_order(result.stdout, "parked at racy.use", "AddressSanitizer", "racy.c:")

    def test_a_death_without_a_report_is_a_finding(self):
        file = self.write("a.ic", FIRING)
        result = self.icfuzz("explain", file, *FAULTY, *ADDRESS, FAULT="abort")
        self.assert_fails_as(result, "signal-ABRT")
        self.assertIn("(m2)", section(result.stdout, "In short"))

    def test_the_page_is_self_contained_and_its_links_lead_somewhere(self):
        self.zombie_story("--html", "page.html")
        page = Page(self.scratch / "page.html")
        self.assertIn("make_zombie(n0) returns; n0 owns ICStub b2", page.text)
        self.assertEqual(page.values("src"), set())
        self.assertTrue(page.values("href"))
        self.assertLessEqual(page.values("href"), {f"#{name}" for name in page.values("id")})

    def test_the_users_text_stays_text(self):
        name = "<img src=x onerror='a\"b'>&amp;\x1b[2J.ic"
        self.write(name, DEADLOCK)
        result = self.icfuzz("explain", name, *RACY, *ADDRESS, "--html", "page.html")
        self.assert_fails_as(result, "safety:deadlock-on-locks")
        self.assertNotIn("\x1b", result.stdout.split("replay:")[0])
        page = Page(self.scratch / "page.html")
        self.assertEqual(page.tags & {"img", "script", "i"}, set())
        for text in (name, "<script>alert('racy & co')</script>", "<i>left</i>"):
            self.assertIn(text, page.text)

    def test_wrong_calls(self):
        file = self.write("pass.ic", PASSING)
        self.assert_exit(self.icfuzz("explain"), 2)
        self.assert_exit(self.icfuzz("explain", "missing.ic"), 2, "missing.ic")
        self.assert_exit(self.icfuzz("explain", file, "--target", "threads"), 2, "interleaved")
        self.assert_exit(self.icfuzz("explain", file, "--html", "no/such/page"), 2, "no/such/page")


if __name__ == "__main__":
    unittest.main()
