"""Where the recorder looks for HotSpot's symbols, on a library that stands in for libjvm.so."""

import sys
import unittest

from build_support import SOURCE, ScratchTest, run

sys.path.append(str(SOURCE / "recorder"))
import hotspot

TEXT = 'static int version __asm__("_ZN19Abstract_VM_Version17_vm_major_versionE") = 17;'


class SymbolsTest(ScratchTest):
    def setUp(self):
        super().setUp()
        self.library = self.scratch / "libjvm.so"
        self.assert_exit(run("gcc", "-shared", self.write("vm.c", TEXT), "-o", self.library), 0)

    def symbols(self, build_id="abcdef"):
        return hotspot.symbol_table(str(self.library), build_id, str(self.scratch / "debug"))

    def test_its_own_table_needs_no_debug_file(self):
        self.assertIn("_vm_major_version", self.symbols("none"))

    def test_a_stripped_library_needs_a_file_beside_it_or_in_the_debug_folder(self):
        whole = self.library.read_bytes()
        self.assert_exit(run("strip", self.library), 0)
        for name in "libjvm.debuginfo", "debug/.build-id/ab/cdef.debug":
            with self.assertRaisesRegex(hotspot.Unsupported, name):
                self.symbols()
            debug_file = self.write(name, whole)
            self.assertIn("_vm_major_version", self.symbols())
            debug_file.unlink()


if __name__ == "__main__":
    unittest.main()
