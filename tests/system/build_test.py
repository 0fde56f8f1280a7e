"""./build.sh: wrong calls, set-up and patched builds."""

import difflib
import os
import shutil
import unittest

from build_support import BUILD, SOURCE, ScratchTest, build_sh, run

DESCRIPTOR = next(
    path.relative_to(SOURCE)
    for path in sorted((SOURCE / "impl_fast").rglob("*.c"))
    if "ic_impl icfuzz_implementation" in path.read_text()
)


class CallTest(ScratchTest):
    def test_help(self):
        self.assert_exit(build_sh("--help"), 0, "--patch", "oss-fuzz")

    def test_wrong_calls_name_the_word(self):
        for arguments, phrase in [
            (["fuz"], "'fuz'"),
            (["--fast"], "'--fast'"),
            (["--dir"], "--dir needs a value"),
            (["--only", "libfuzzer-leak"], "'libfuzzer-leak'"),
            (["--only=libfuzzer-none", "test"], "--only"),
            (["--patch", __file__], "needs --dir"),
            (["lint", "now"], "'now'"),
        ]:
            with self.subTest(arguments):
                self.assert_exit(build_sh(*arguments), 2, phrase)


class SetUpTest(ScratchTest):
    """Runs on a PATH that lacks ninja, with stand-ins for the programs that describe or change the
    machine."""

    def setUp(self):
        super().setUp()
        self.programs = self.scratch / "bin"
        self.programs.mkdir()
        names = "bash dirname readlink realpath uname sed grep sort cut env cmake pkg-config"
        for name in names.split():
            (self.programs / name).symlink_to(shutil.which(name))
        (self.programs / "clang").symlink_to((BUILD / "kit" / "compiler").read_text().strip())
        self.stand_in("apt-get", 'echo "apt-get was given: $*"; exit 1')
        self.stand_in("sudo", "echo sudo was run")

    def stand_in(self, name, script):
        (self.programs / name).unlink(missing_ok=True)
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def build(self, user):
        self.stand_in("id", f"echo {user}")
        return build_sh("--dir", self.scratch / "tree", PATH=self.programs, CC="")

    def test_other_platforms_are_refused(self):
        self.stand_in("uname", "echo Darwin arm64")
        self.assert_exit(self.build(0), 3, "Linux x86-64 only; Darwin arm64 is unsupported")

    def test_root_installs_only_what_is_missing(self):
        given = "apt-get was given: install -y --no-install-recommends ninja-build\n"
        self.assert_exit(self.build(0), 3, given, "could not install ninja-build")

    def test_a_user_who_cannot_be_asked_gets_the_command(self):
        result = self.build(1000)
        self.assert_exit(result, 3, "sudo apt-get install -y --no-install-recommends ninja-build\n")
        self.assertNotIn("was run", result.stdout)
        self.assertNotIn("was given", result.stdout)

    def test_an_old_clang_does_not_count(self):
        self.stand_in("clang", "echo '#define __clang_major__ 18'")
        self.assert_exit(self.build(1000), 3, " clang-19 libclang-rt-19-dev ")

    def test_a_newer_clang_gets_its_own_runtimes(self):
        self.stand_in("clang", "echo '#define __clang_major__ 18'")
        self.stand_in(
            "clang-21", '[ "$1" = -dumpversion ] && echo 21.1 || echo "#define __clang_major__ 21"'
        )
        self.assert_exit(self.build(1000), 3, "recommends libclang-rt-21-dev lld-21 llvm-21 ")

    def test_other_distributions_get_the_list(self):
        (self.programs / "apt-get").unlink()
        self.assert_exit(self.build(0), 3, "equivalents of these packages: ninja-build")


class ContentTest(ScratchTest):
    """Builds one object in a copy of the checkout, and dates every edit before the build."""

    OBJECT = "CMakeFiles/impl-plain.dir/impl_fast/word.c.o"

    def put(self, name, content):
        os.utime(self.write(f"copy/{name}", content), (10**9, 10**9))

    def build(self, copy="copy"):
        script = '. "$1/scripts/common.sh" && build_tree "$1" "$1/build" "$2"'
        # A compiler cache has blind spots of its own.
        return run("bash", "-euc", script, "-", self.scratch / copy, self.OBJECT, CCACHE_DISABLE=1)

    def assert_builds(self, word):
        self.assert_exit(self.build(), 0)
        self.assertIn(word.encode(), (self.scratch / "copy/build" / self.OBJECT).read_bytes())

    def test_older_copies_of_a_header_a_source_and_the_flags(self):
        left_out = shutil.ignore_patterns(".*", "build", BUILD.name, "corpus")
        shutil.copytree(SOURCE, self.scratch / "copy", ignore=left_out)
        self.put("impl_fast/word.c", '#include "word.h"\nconst char word[] = WORD;')
        for word in "first-word", "other-word":
            self.put("include/word.h", f'#define WORD "{word}"')
            self.assert_builds(word)
        self.assert_exit(self.build(), 0, "no work to do")
        self.put("impl_fast/word.h", '#define WORD "nearer-word"')
        self.assert_builds("nearer-word")

        self.write("copy/impl_fast/word.c", 'const char word[] = "bare-ninja";')
        self.assert_exit(run("ninja", "-C", self.scratch / "copy/build", self.OBJECT), 0)
        self.assert_exit(self.build(), 0, "no work to do")
        self.put("impl_fast/word.c", '#ifndef W\n#define W "source"\n#endif\nchar word[] = W;')
        self.assert_builds("source")

        parts = (SOURCE / "cmake" / "Parts.cmake").read_text()
        self.put("cmake/Parts.cmake", parts + 'add_compile_definitions(W="from-a-flag")\n')
        self.assert_builds("from-a-flag")

        shutil.copytree(self.scratch / "copy", self.scratch / "second", symlinks=True)
        self.assert_exit(self.build("second"), 3, "CMake failed")


class PatchTest(ScratchTest):
    def setUp(self):
        super().setUp()
        self.tree = self.scratch / "patched $tree: it's"

    def patch(self, word, file=DESCRIPTOR, newline="\n"):
        """A patch that makes every program print the word as it starts."""
        old = (SOURCE / file).read_text().splitlines(keepends=True)
        greeting = "int puts(const char *);\n__attribute__((constructor)) static void "
        greeting += f'{word}(void) {{ puts("{word}"); }}\n'
        new = old + greeting.splitlines(keepends=True)
        lines = difflib.unified_diff(old, new, f"a/{file}", f"b/{file}")
        text = "A header of free text.\n\n" + "".join(lines)
        return self.write(f"{word}.patch", text.replace("\n", newline))

    def build(self, *patches):
        options = [word for patch in patches for word in ("--patch", patch)]
        return build_sh(*options, "--dir", self.tree, "--only", "libfuzzer-none")

    def greetings(self):
        return set(run(self.tree / "bin" / "icfuzz", "--version").stdout.split()) & {"one", "two"}

    def test_only_patched_files_are_compiled_and_an_earlier_patch_is_forgotten(self):
        other = next(
            path.relative_to(SOURCE)
            for path in sorted((SOURCE / "impl_fast").rglob("*.c"))
            if path != SOURCE / DESCRIPTOR
        )
        original = (SOURCE / DESCRIPTOR).read_bytes()
        self.assert_exit(self.build(self.patch("one"), self.patch("two", other, "\r\n")), 0)
        self.assertEqual(self.greetings(), {"one", "two"})
        self.assertEqual(len(list((self.tree / "obj" / "impl-plain").rglob("*.o"))), 2)
        self.assertEqual((SOURCE / DESCRIPTOR).read_bytes(), original)

        self.assert_exit(self.build(self.patch("two", other)), 0)
        self.assertEqual(self.greetings(), {"two"})
        self.assert_exit(build_sh("--dir", self.tree), 2, "holds a patched build")

    def test_a_bad_patch_is_named(self):
        stale = self.patch("one").read_text().replace("\n ", "\n x", 1)
        for name, content, phrase in [
            ("stale.patch", stale, "stale.patch does not apply"),
            ("prose.patch", "no difference\n", "prose.patch does not apply"),
            ("empty.patch", "", "empty.patch is missing, unreadable or empty"),
        ]:
            with self.subTest(name):
                self.assert_exit(self.build(self.write(name, content)), 2, phrase)
        self.assert_exit(self.build(self.scratch / "absent.patch"), 2, "absent.patch is missing")

    def test_a_folder_in_use_is_left_alone(self):
        self.write(self.tree / "src" / "notes", "mine")
        self.assert_exit(self.build(self.patch("one")), 2, "is in use")
        self.assertEqual(os.listdir(self.tree), ["src"])


if __name__ == "__main__":
    unittest.main()
