"""Every file in corpus/regressions/ and corpus/scenarios/ passes. There is no list to edit."""

import unittest

from build_support import SOURCE
from support import ToolTest


class RegressionsTest(ToolTest):
    def replay_all(self, *flags):
        folders = [SOURCE / "corpus" / name for name in ("scenarios", "regressions")]
        folders = [folder for folder in folders if folder.exists()]
        files = [file for folder in folders for file in folder.rglob("[!.]*") if file.is_file()]
        files = [file for file in files if not file.name.startswith("README")]
        self.assertTrue(files)
        result = self.icfuzz("replay", *folders, *flags)
        self.assert_exit(result, 0, *(f"{file}: passed" for file in files))

    def test_under_each_sanitizer(self):
        for sanitizer in "address", "thread", "undefined", "memory", "none":
            with self.subTest(sanitizer):
                self.replay_all("--sanitizer", sanitizer)

    def test_at_the_lower_oracle_levels(self):
        for level in "invariants", "outcomes", "safety":
            with self.subTest(level):
                self.replay_all("--sanitizer", "address", "--oracle", level)


if __name__ == "__main__":
    unittest.main()
