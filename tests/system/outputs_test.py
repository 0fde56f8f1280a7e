"""No command loses a user's file, and none passes over a write that failed."""

import os
import stat
import unittest

from build_support import run
from support import FIRING, PASSING, TOOL, ToolTest, faulty, records

QUICK = ["--target", "interleaved", "--sanitizer", "none"]
FUZZ = ["fuzz", *QUICK, "--jobs", "1", "--seed", "1", "--no-seeds"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class ReplacingTest(ToolTest):
    def test_no_output_replaces_its_input_by_any_name(self):
        self.write("a.ic", FIRING)
        self.assert_exit(self.aborting("encode", "a.ic", "-o", "a"), 0)
        for name in "a", "a.ic":
            os.symlink(name, self.scratch / f"soft-{name}")
            os.link(self.scratch / name, self.scratch / f"hard-{name}")
        before = contents(self.scratch)
        for link in "./", "soft-", "hard-":
            calls = [f"encode a -o {link}a", f"explain a.ic --html {link}a.ic"]
            calls += [f"explore a.ic -o {link}a.ic"]
            calls += [f"minimize a.ic -o {link}a.ic"] if link != "./" else []
            for call in calls:
                with self.subTest(call):
                    flags = [] if call.startswith("encode") else QUICK
                    self.assert_exit(self.aborting(*call.split(), *flags), 2, "replace the input")
        self.assertEqual(contents(self.scratch), before)

    def test_an_output_replaces_only_its_own_kind(self):
        self.write("in.ic", FIRING)
        writers = {
            "binary": ["encode", "in.ic", "-o"],
            "small": ["minimize", "in.ic", *QUICK, "-o"],
            "small.ic": ["minimize", "in.ic", *QUICK, "-o"],
            "schedule.ic": ["explore", "in.ic", "-o"],
            "page": ["explain", "in.ic", *QUICK, "--html"],
        }
        kinds = {"notes": b"notes\n", "scenario": PASSING.encode(), "program": TOOL.read_bytes()}
        for name, call in writers.items():
            for _ in range(2):
                self.assertIn(self.aborting(*call, name).returncode, (0, 1))
            for kind, content in kinds.items():
                if kind != "scenario" or not name.endswith(".ic"):
                    with self.subTest(name, over=kind):
                        file = self.write(name, content)
                        self.assert_exit(self.aborting(*call, name), 2, f"cannot write {name}")
                        self.assertEqual(file.read_bytes(), content)

    def test_a_summary_replaces_only_a_summary(self):
        mine = self.write("icfuzz-out/summary.json", '{"mine": 1}')
        self.assert_exit(self.icfuzz(*FUZZ, "--", "-runs=50"), 2, "icfuzz-out/summary.json")
        self.assertEqual(contents(self.out), {mine: b'{"mine": 1}'})

    def test_minimizing_in_place_keeps_the_mode_and_the_form(self):
        for name, mode in ("a.ic", 0o600), ("b.txt", 0o666):
            file = self.write(name, FIRING)
            file.chmod(mode)
            self.assert_exit(self.aborting("minimize", name, "-o", f"./{name}", *QUICK), 0)
            self.assertEqual(records(file.read_text()), ["m0 load", "m0 fire"])
            self.assertEqual(stat.S_IMODE(file.stat().st_mode), mode)

    def test_explore_where_nothing_can_be_written(self):
        explore = [faulty(), "explore", self.write("a.ic", FIRING)]
        self.assert_exit(run(*explore, cwd="/proc", **self.variables), 0, "finished")
        result = run(*explore, cwd="/proc", **self.variables, FAULT="abort")
        self.assert_exit(result, 1, f"saved: {self.temporary}/explore-")
        again = self.run_printed("replay", result.stdout, FAULT="abort")
        self.assert_fails_as(again, "signal-ABRT")


class SecondRunTest(ToolTest):
    def test_earlier_findings_are_kept_and_retried(self):
        fuzz = [*FUZZ, "--", "-runs=500"]
        self.assert_exit(self.aborting(*fuzz), 1)
        edited = self.out / "minimized" / "signal-ABRT.ic"
        edited.write_text(edited.read_text() + "# my notes\n")
        before = contents(self.out)
        summary = before.pop(self.out / "summary.json")

        result = self.aborting(*fuzz)
        self.assert_exit(result, 1, "minimized/signal-ABRT.ic: still fails: signal-ABRT")
        self.assertEqual(self.summary()["inputs"], 0)
        retried = self.summary()["earlier_findings"]
        self.assertEqual({earlier["signature"] for earlier in retried}, {"signal-ABRT"})
        self.assertEqual(self.summary()["findings"][0]["minimized"][-16:], "signal-ABRT-2.ic")

        self.assert_exit(self.icfuzz(*fuzz, tool=faulty()), 0, "minimized/signal-ABRT.ic: passes")
        after = contents(self.out)
        self.assertIn(summary, after.values())
        for path, content in before.items():
            end = len(content) if path.suffix == ".log" else None
            self.assertEqual(after[path][:end], content)

    def test_the_state_of_afl_is_kept(self):
        fuzz = ["fuzz", "--engine", "afl", "--target", "sequential", "--jobs", "1", "--no-seeds"]
        self.assert_exit(self.icfuzz(*fuzz, "--seed", "1", "--", "-E300"), 0)
        before = contents(self.out / "logs" / "afl")
        self.assertGreater(len(before), 10)
        self.assert_exit(self.icfuzz(*fuzz, "--seed", "2", "--", "-E1500"), 0)
        self.assertEqual(contents(self.out / "logs" / "afl"), before)


class FailedWriteTest(ToolTest):
    def shell(self, script, *arguments, prefix=(), tool=TOOL, **variables):
        """The script runs the tool as "$@"."""
        command = [*prefix, "bash", "-c", script, "-", tool, *arguments]
        return run(*command, cwd=self.scratch, **self.variables, **variables)

    def test_standard_output(self):
        self.write("a.ic", FIRING)
        calls = ["decode a.ic", "encode a.ic -o -", "vocabulary", "replay --help"]
        calls += ["replay a.ic --sanitizer none", "triage a.ic --json --sanitizer none"]
        for call in calls:
            for redirection in ">/dev/full", ">&-":
                with self.subTest(call + redirection):
                    script = f'"$@" {redirection}'
                    result = self.shell(script, *call.split(), tool=faulty(), FAULT="abort")
                    self.assert_exit(result, 3, "cannot write standard output")

    def test_a_run_that_cannot_print_still_saves_its_work(self):
        self.assert_exit(self.shell('"$@" >/dev/full', *FUZZ, "--", "-runs=300"), 3)
        self.assertEqual(self.summary()["exit_status"], 3)
        self.assertGreater(self.summary()["corpus"]["size"], 10)

    def test_a_named_output(self):
        self.write("a.ic", PASSING)
        self.assert_exit(self.icfuzz("encode", "a.ic", "-o", "/dev/full"), 3, "/dev/full: No space")
        kept = self.write("kept", bytes(16))
        result = self.shell('ulimit -f 0; "$@"', "encode", "a.ic", "-o", "kept")
        self.assert_exit(result, 3, "cannot write kept: File too large")
        self.assertEqual(kept.read_bytes(), bytes(16))
        self.assertEqual(sorted(os.listdir(self.scratch)), ["a.ic", "kept", "tmp"])

    def test_a_limit_on_file_size_is_never_a_finding(self):
        self.write("in/a.ic", PASSING)
        calls = [["replay", "in", *QUICK], ["explore", "in/a.ic", "--preemptions=0"]]
        calls += [["merge", "merged", "in", *QUICK], [*FUZZ, "--", "-runs=3000"]]
        for call in calls:
            for kb in 1, 40, 200, 200000:
                with self.subTest(call[0], kb=kb):
                    result = self.shell(f'ulimit -f {kb}; "$@"', *call)
                    if kb in (1, 200000) or result.returncode != 0:
                        wanted = (0,) if kb == 200000 else (3, "cannot write", "File too large")
                        self.assert_exit(result, *wanted)

    def test_a_full_disk(self):
        private = ["unshare", "--map-root-user", "--mount"]
        if run(*private, "true").returncode != 0:
            self.skipTest("a small disk needs a user namespace, and this system refuses one")
        for folder, named in ("tmp", f"{self.temporary}/icfuzz-"), ("out", "out/"):
            with self.subTest(folder):
                script = f'mkdir -p {folder}; mount -t tmpfs -o size=100k none {folder} && "$@"'
                flags = ["--out", "out", "--", "-runs=3000"]
                result = self.shell(script, *FUZZ, *flags, prefix=private)
                self.assert_exit(result, 3, f"cannot write {named}", "No space left")
                self.assertNotIn("found", result.stdout)


if __name__ == "__main__":
    unittest.main()
