"""A finding replays in every new process, or `fuzz` says where two runs part."""

import functools
import unittest

from build_support import BUILD, SOURCE, run
from support import ToolTest

HASHED = SOURCE / "tests" / "plugins" / "hashed"
FUZZ = ["fuzz", "--target", "sequential", "--jobs", "1", "--seed", "1", "--no-seeds"]
WRONG = "safety:wrong-method"


@functools.cache
def hashed():
    tree = BUILD / "tests" / "hashed"
    products = ["libfuzzer-none", "libfuzzer-address/worker", "afl-address"]
    built = run(BUILD / "build-impl", HASHED, tree, *products)
    if built.returncode != 0:
        raise RuntimeError(built.stdout)
    return tree / "bin" / "icfuzz"


class DeterminismTest(ToolTest):
    def test_a_race_that_depends_on_addresses_replays_every_time(self):
        for sanitizer in "address", "none":
            flags = ["--target", "interleaved", "--sanitizer", sanitizer]
            for _ in range(20):
                result = self.icfuzz("replay", HASHED / "race.ic", *flags, tool=hashed())
                self.assert_fails_as(result, WRONG)

    def test_a_finding_that_does_not_replay(self):
        engines = ["--sanitizer", "none", "--", "-runs=9000"], ["--engine", "afl", "--", "-E9000"]
        for engine in engines:
            with self.subTest(engine):
                self.out = self.scratch / engine[1]
                result = self.icfuzz(*FUZZ, "--out", self.out, *engine, tool=hashed(), FLAKY=5000)
                (finding,) = self.summary()["findings"]
                said = finding["nondeterminism"]
                self.assertRegex(said, r"not deterministic: .* fuzzer's run reached `tired`")
                self.assertRegex(said, r"a replay reached `read` in record")
                self.assert_exit(result, 1, said)
                self.assertIn(said, (self.scratch / finding["report"]).read_text())
                self.assertIsNone(finding["minimized"])

    def test_a_minimised_input_owes_nothing_to_earlier_candidates(self):
        self.write("a.ic", "icfuzz 1\n" + "m0 call n0 virtual A\n" * 9)
        flags = ["--target", "sequential", "--sanitizer", "none"]
        result = self.icfuzz("minimize", "a.ic", "-o", "b.ic", *flags, tool=hashed(), FLAKY=3)
        self.assert_exit(result, 0, "b.ic: 4 records")
        self.assert_exit(self.icfuzz("replay", "b.ic", *flags, tool=hashed(), FLAKY=3), 1)


if __name__ == "__main__":
    unittest.main()
