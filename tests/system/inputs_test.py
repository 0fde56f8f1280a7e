"""What each command takes a file to be, and that a file's name stays text."""

import hashlib
import json
import os
import subprocess
import textwrap
import unicodedata
import unittest

from build_support import SOURCE
from support import FIRING, PASSING, TOOL, ToolTest, faulty, records

QUICK = ["--target", "interleaved", "--sanitizer", "none"]
TRACE = SOURCE / "tests" / "traces" / "g1.trace"
TYPO = PASSING.replace("m0 call", "m0 cal")
NOT_SCENARIOS = {
    "typo.txt": (TYPO, "typo.txt:3: expected an operation"),
    "no-version": (PASSING.split("\n", 1)[1], "expected the line `icfuzz 1`"),
    "latin-1": (b"# caf\xe9\n" + TYPO.encode(), "latin-1:4: expected an operation"),
    "marked": (PASSING.encode("utf-16"), "save it as UTF-8"),
    "little": (PASSING.encode("utf-16-le"), "save it as UTF-8"),
    "big": (PASSING.encode("utf-16-be"), "save it as UTF-8"),
    "wider": (PASSING.encode("utf-32"), "save it as UTF-8"),
    "trace": ("# ictrace 1\nt1 - thread main\n", "icfuzz conform"),
    "half-a-report": ("signature: safety:crash\nrecord:    2: m0 safepoint\n", "half-a-report:"),
    "empty": ("", "is empty"),
    "blank": (" \r\n\t\n", "the end of the file"),
    "comment": ("# icfuzz 1\n", "the end of the file"),
}


def readers(file):
    """Every command that reads inputs, on this file or on its folder."""
    folder = os.path.dirname(file)
    return [
        ["decode", file],
        ["encode", file, "-o", "made"],
        ["replay", file, *QUICK],
        ["minimize", file, "-o", "made", *QUICK],
        ["explain", file, *QUICK],
        ["explore", file],
        ["triage", folder, *QUICK],
        ["merge", "made", folder, *QUICK],
        ["fuzz", "--corpus", folder, *QUICK, "--", "-runs=1"],
        ["fuzz", *QUICK, "--", "-runs=1", folder],
    ]


class KindTest(ToolTest):
    def test_text_that_is_no_scenario_is_refused_with_the_cause(self):
        for name, (content, cause) in NOT_SCENARIOS.items():
            self.write(f"in-{name}/{name}", content)
            for call in readers(f"in-{name}/{name}"):
                with self.subTest(name, call=call):
                    self.assert_exit(self.icfuzz(*call), 2, cause, "--binary")
        self.assertFalse((self.scratch / "made").exists() or self.out.exists())

    def test_an_engines_file_and_a_binary_one_are_never_refused(self):
        names = ["crash-1", "leak-a", "timeout-", "oom-2.txt", "id:000001,sig:06"]
        names += ["clusterfuzz-testcase-minimized-1", hashlib.sha1(TYPO.encode()).hexdigest()]
        for name in names:
            self.write(f"in/{name}", TYPO)
        self.write("in/crash-empty", "")
        self.write("in/marked.txt", b"\xff\xfe" + bytes(range(130, 200)))
        self.write("in/zeros.txt", bytes(64))
        self.write("in/nearly.txt", TYPO + "\0")
        self.assert_exit(self.icfuzz("replay", "in", *QUICK), 0, "11 passed")
        self.write(f"in/{'0' * 40}", TYPO)
        self.assert_exit(self.icfuzz("replay", "in", *QUICK), 2, "0 failed, 1 unreadable")

    def test_a_report_replays_as_pasted(self):
        cases = [(PASSING + "expect holders 9\n", TOOL, "safety:expectation")]
        cases += [(FIRING, faulty(), "signal-ABRT")]
        for scenario, tool, signature in cases:
            file = self.write("a.ic", scenario)
            report = self.icfuzz("replay", file, *QUICK, tool=tool, FAULT="abort").stdout
            for text in report, report[report.index("input:") :]:
                for form in text, textwrap.indent(text, "    "), text.replace("\n", "\r\n"):
                    with self.subTest(form):
                        pasted = self.write("pasted.txt", form)
                        result = self.icfuzz("replay", pasted, *QUICK, tool=tool, FAULT="abort")
                        self.assert_fails_as(result, signature)

    def test_binary_forces_the_binary_reading(self):
        self.write("in/a.ic", PASSING)
        decoded = self.icfuzz("decode", "--binary", "in/a.ic").stdout
        self.assertEqual(len(records(decoded)), len(PASSING) // 8 - 1)
        self.write("in/a.ic", TYPO)
        for command, *rest in readers("in/a.ic"):
            with self.subTest(command):
                flags = ["--preemptions=0"] if command == "explore" else []
                flags += ["--no-seeds"] if command == "fuzz" else []
                result = self.icfuzz(command, "--binary", *flags, *rest)
                self.assertNotIn("a.ic:3:", result.stdout)
                self.assertEqual(result.returncode == 2, command == "minimize", result.stdout)
                if command == "encode":
                    (self.scratch / "made").unlink()

    def test_binary_stays_in_the_printed_command(self):
        self.assert_exit(self.aborting("encode", self.write("a.ic", FIRING), "-o", "b"), 0)
        os.rename(self.scratch / "b", self.scratch / "b.ic")
        result = self.aborting("replay", "--binary", "b.ic", *QUICK)
        again = self.run_printed("replay", result.stdout, FAULT="abort")
        self.assert_fails_as(again, "signal-ABRT")


class NothingToTestTest(ToolTest):
    def test_a_scenario_with_no_records(self):
        self.write("in/a.ic", "icfuzz 1\n# m0 safepoint\nexpect holders 0\n")
        statuses = {"replay in": 2, "triage in": 2, "explain in/a.ic": 2, "merge x in": 3}
        for call, status in statuses.items():
            with self.subTest(call):
                self.assert_exit(self.icfuzz(*call.split(), *QUICK), status, "no records")

    def test_an_empty_folder(self):
        self.write("in/README", "nothing yet")
        for flags in [], ["--json"]:
            self.assert_exit(self.icfuzz("triage", "in", *flags), 3, "no input was run")

    def test_a_trace_with_no_events(self):
        for text in "# ictrace 1\n", "# ictrace 1\nt1 - thread main\n":
            result = self.icfuzz("conform", TRACE, self.write("a.trace", text))
            self.assert_exit(result, 2, "the reference agrees", "no events to check")

    def test_a_trace_that_is_missing_or_too_large(self):
        os.truncate(self.write("huge", ""), (256 << 20) + 1)
        result = self.icfuzz("conform", "missing", "huge", TRACE)
        self.assert_exit(result, 2, "missing: cannot read", "larger than 256 MiB", "agrees")


class DashTest(ToolTest):
    def piped(self, data, *arguments, status=0, tool=TOOL):
        result = subprocess.run(
            [tool, *arguments],
            cwd=self.scratch,
            env={**os.environ, **self.variables, "FAULT": "abort"},
            input=data.encode() if isinstance(data, str) else data,
            capture_output=True,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertFalse((self.scratch / "-").exists())
        return result.stdout

    def test_standard_input(self):
        self.assertIn(b"-: passed", self.piped(PASSING, "replay", "-", *QUICK))
        self.assertIn(b"1 passed", self.piped(PASSING, "triage", "-", *QUICK))
        self.assertIn(b"1 added", self.piped(PASSING, "merge", "dest", "-", *QUICK))
        self.assertIn(b"agrees", self.piped(TRACE.read_bytes(), "conform", "-"))
        self.piped(TYPO, "replay", "-", status=2)

    def test_standard_output_gets_the_file_and_nothing_else(self):
        binary = self.piped(PASSING, "encode", "-", "-o", "-")
        self.assertEqual(binary, self.encoded(self.write("a.ic", PASSING)))
        self.assertEqual(records(self.piped(binary, "decode", "-").decode()), records(PASSING))
        page = self.piped(PASSING, "explain", "-", "--html", "-", *QUICK)
        self.assertRegex(page, rb"(?is)\A<!doctype html.*>\s*\Z")
        for command, status in ("minimize", 0), ("explore", 1):
            text = self.piped(FIRING, command, "-", "-o", "-", *QUICK, tool=faulty(), status=status)
            self.piped(text, "replay", "-", *QUICK, tool=faulty(), status=1)
            self.assertNotIn(b"explain:", text)

    def test_it_is_no_folder(self):
        for call in "fuzz --out -", "fuzz --corpus -", "merge - in":
            self.piped("", *call.split(), status=2)


class NameTest(ToolTest):
    NAME = "a\x1b[2J\x07\x7f\x9b\u202e\r\nforged: é%s'\\"

    def assert_only_text(self, text):
        unseen = {c for c in text if unicodedata.category(c) in ("Cc", "Cf") or c == "\ufffd"}
        self.assertLessEqual(unseen, {"\n", "\t"}, text)
        self.assertNotIn("\nforged", text)

    def test_a_name_stays_text_in_every_command(self):
        odd = self.NAME + os.fsdecode(b"\xff")
        self.write(f"{odd}/{odd}.ic", FIRING)
        self.write(f"bad/{odd}.ic", TYPO)
        calls = readers(f"{odd}/{odd}.ic")[2:-2]
        calls += [["fuzz", *QUICK, "--corpus", odd, "--out", f"out{odd}", "--", "-runs=1"]]
        calls += [["replay", "bad", *QUICK], ["decode", f"no{odd}"], ["conform", f"bad/{odd}.ic"]]
        calls += [[odd]]
        calls += [["decode", "a", odd], ["fuzz", "--time", odd], ["decode", "--impl", f"no{odd}"]]
        for call in calls:
            with self.subTest(call[0]):
                result = self.aborting(*call)
                self.assert_only_text(result.stdout)
                self.assertIn(r"a\x1b[2J\x07\u007f\u009b\u202e\x0d\x0aforged: é", result.stdout)
                if call[0] == "minimize":
                    (self.scratch / "made").unlink()
        self.assert_only_text((self.scratch / f"out{odd}" / "summary.json").read_text())

    def test_the_printed_command_and_json_still_give_the_name(self):
        self.write(f"in/{self.NAME}", FIRING)
        result = self.aborting("replay", "in", *QUICK)
        self.assert_only_text(result.stdout)
        again = self.run_printed("replay", result.stdout, FAULT="abort")
        self.assert_fails_as(again, "signal-ABRT")
        self.write(f"in/{self.NAME}", PASSING)
        result = self.icfuzz("triage", "in", "--json", *QUICK)
        self.assert_only_text(result.stdout)
        self.assertEqual(json.loads(result.stdout)["passed"], [f"in/{self.NAME}"])

    def test_a_files_contents_stay_text(self):
        self.write("a.trace", "# ictrace 1\nt1 - \x9b2J\u202e\x7f\n")
        result = self.icfuzz("conform", "a.trace")
        self.assert_exit(result, 2, "\\u009b2J\\u202e\\u007f")


if __name__ == "__main__":
    unittest.main()
