"""`icfuzz triage` and `icfuzz merge`."""

import json
import os
import unittest

from support import LEAK, PASSING, RACE, ToolTest, records, two_bugs

SAFETY = ["--oracle", "safety", "--sanitizer", "address"]


class TriageTest(ToolTest):
    def setUp(self):
        super().setUp()
        leak = self.encoded(LEAK.reproducer)
        self.write("found/a-long", leak + bytes(80))
        self.write("found/b-short", leak)
        self.write(os.fsdecode(b"found/race-\xff"), self.encoded(RACE.reproducer))
        self.write("found/passes.ic", PASSING)

    def test_groups_as_json(self):
        result = self.icfuzz("triage", "found", "--json", *SAFETY, tool=two_bugs())
        self.assert_exit(result, 1)
        sorted_out = json.loads(result.stdout)
        leak, race = sorted_out["groups"]
        self.assertEqual((leak["signature"], leak["count"]), (LEAK.signature, 2))
        self.assertEqual((leak["smallest"], leak["target"]), ("found/b-short", "sequential"))
        self.assertEqual(leak["records"], len(records(LEAK.reproducer.read_text())))
        self.assertEqual((race["signature"], race["files"]), (RACE.signature, ["found/race-?"]))
        self.assertEqual(race["target"], "interleaved")
        self.assertEqual(sorted_out["passed"], ["found/passes.ic"])

    def test_groups_as_text(self):
        result = self.icfuzz("triage", "found", *SAFETY, tool=two_bugs())
        self.assert_exit(result, 1, f"    2  {LEAK.signature}\n", "smallest: found/b-short")
        self.assertIn("3 failed with 2 signatures, 1 passed", result.stdout)

    def test_the_severity_of_a_difference_is_what_it_leads_to(self):
        flags = ["--sanitizer", "address"]
        result = self.icfuzz("triage", "found", "--json", *flags, tool=two_bugs())
        self.assertEqual(json.loads(result.stdout)["groups"][0]["severity"], "harm")
        result = self.icfuzz("replay", "found/b-short", *flags, tool=two_bugs())
        self.assertRegex(result.stdout, rf"invariant:.*\nseverity:  harm: .*{LEAK.signature}")

    def test_after_the_fix(self):
        self.assert_exit(self.icfuzz("triage", "found"), 0, "0 failed with 0 signatures, 4 passed")


class MergeTest(ToolTest):
    def merged(self):
        return {path.read_bytes() for path in (self.scratch / "dest").iterdir()}

    def test_only_what_is_new_is_added(self):
        scenario = self.write("one/a.ic", PASSING)
        self.write("two/same", self.encoded(scenario))
        self.write("two/longer", self.encoded(scenario) + bytes(8))
        self.assert_exit(self.icfuzz("merge", "dest", "one", "two", "--target", "sequential"), 0)
        self.assertEqual(self.merged(), {self.encoded(scenario)})
        self.assert_exit(self.icfuzz("merge", "dest", "one"), 0, "0 added from the 1")

        other = self.write("two/other.ic", PASSING + "m0 invalidate n0\nsweeper sweep x4\n")
        self.assert_exit(self.icfuzz("merge", "dest", "two", "--target", "sequential"), 0)
        self.assertEqual(self.merged(), {self.encoded(scenario), self.encoded(other)})

    def test_a_failing_input_is_named_and_left_out(self):
        passing = self.write("one/a.ic", PASSING)
        self.write("one/leak.ic", LEAK.reproducer.read_text())
        result = self.icfuzz("merge", "dest", "one", *SAFETY, tool=two_bugs())
        self.assert_exit(result, 1, f"one/leak.ic: FAILED on sequential/address: {LEAK.signature}")
        self.assertEqual(self.merged(), {self.encoded(passing)})

    def test_a_broken_source_changes_nothing(self):
        self.write("one/a.ic", PASSING)
        self.write("one/b.ic", "icfuzz 1\nwhat\n")
        self.assert_exit(self.icfuzz("merge", "dest", "one"), 2, "one/b.ic:2:")
        self.assert_exit(self.icfuzz("merge", "dest", "missing"), 2, "missing: No such file")
        self.assertFalse((self.scratch / "dest").exists())


if __name__ == "__main__":
    unittest.main()
