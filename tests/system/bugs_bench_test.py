"""What ./build.sh bugs reports, from results that are written here."""

import json
import re
import sys
import unittest

from build_support import SOURCE, ScratchTest, run

sys.path.append(str(SOURCE / "bench"))
from bugs_catalogue import read_catalogue

CAP = 10
# Seconds on seeds 1 to 3. The first two bugs are races, and the last does no harm.
TIMES = {
    "torn_displacement": {"harm": [1, 2, CAP], "generator": [CAP, CAP], "outcomes": [1, 1, 1]},
    "old_method_installed": {"harm": [3, 4, 5], "generator": [1, 1, 1], "outcomes": [CAP, CAP]},
    "zombie_keeps_stubs": {"harm": [0.5] * 3, "generator": [0.2] * 3, "outcomes": [1, 1, 1]},
    "poll_inside_make_zombie": {"outcomes": [1, CAP, 1]},
}


class ReportTest(ScratchTest):
    def test_it_leads_with_harm_and_counts_levels_and_origins(self):
        rows = [
            {
                "trial": dict(bug=bug, method=method, seed=seed, sanitizer="address", build="b"),
                "outcome": dict(
                    signature=None if time == CAP else "s", seconds=time, wall_seconds=1, inputs=1
                ),
            }
            for bug, methods in TIMES.items()
            for method, times in methods.items()
            for seed, time in enumerate(times, 1)
        ]
        self.write("results.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        flags = ["--report", "--seeds", "3", "--out", self.scratch]
        result = run(sys.executable, "-B", SOURCE / "bench" / "bugs.py", *flags, *TIMES)
        result.stdout = re.sub(" +", " ", result.stdout)
        self.assertTrue(result.stdout.startswith("Time to harm"), result.stdout)
        self.assert_exit(
            result,
            0,
            "| icfuzz | 2.00 s | 3 of 3 | 4.00 s | 2 of 2 |",
            "| generator alone | 1.00 s | 2 of 3 | >10 s | 1 of 2 |",
            "on every seed | open | 2 of 3; worst >10 s; not torn_displacement",
            "| safety | 3 of 4 | poll_inside_make_zombie |",
            "| outcomes | 3 of 4 | old_method_installed |",
            "HotSpot: 1, real defects with an inferred mechanism: 1, design changes undone: 0, "
            "analogies: 2",
        )

    def test_a_patch_must_say_how_faithful_it_is(self):
        text = (SOURCE / "bugs" / "torn_displacement.patch").read_text()
        self.write("bugs/new.patch", text.replace("an analogy", "from HotSpot's history"))
        with self.assertRaisesRegex(ValueError, "new.patch has no line 'Fidelity: "):
            read_catalogue(self.scratch)


if __name__ == "__main__":
    unittest.main()
