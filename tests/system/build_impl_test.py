"""build-impl: building around a folder of sources that implement the contract."""

import os
import re
import shutil
import unittest

from build_support import BUILD, SOURCE, ScratchTest, run

DESCRIPTOR = """
#include <icfuzz/contract.h>
const ic_impl icfuzz_implementation = {.contract_version = IC_CONTRACT_VERSION, .name = "mine"};
"""
WORKER = "libfuzzer-none/worker"


class SourcesTest(ScratchTest):
    def setUp(self):
        super().setUp()
        self.sources = self.scratch / "my $impl: (née)"
        self.out = self.scratch / "out dir ü"

    def source(self, name, content):
        return self.write(self.sources / name, content)

    def build(self, product=WORKER):
        return run(BUILD / "build-impl", self.sources, self.out, product)

    def linked_at(self):
        return (self.out / WORKER).stat().st_mtime_ns


class BuildImplTest(SourcesTest):
    def test_the_output_is_laid_out_like_a_build_tree(self):
        self.source("impl.c", DESCRIPTOR)
        self.assert_exit(self.build("libfuzzer-none"), 0)
        for folder in "bin", "libfuzzer-none", "share/icfuzz":
            self.assertCountEqual(os.listdir(self.out / folder), os.listdir(BUILD / folder))
        self.assertEqual(os.listdir(self.sources), ["impl.c"])

    def test_it_builds_again_only_after_a_change(self):
        self.source("impl.c", '#include "limits.h"\n' + DESCRIPTOR)
        self.source("limits.h", "")
        self.assert_exit(self.build(), 0)
        first = self.linked_at()
        self.assert_exit(self.build(), 0)
        self.assertEqual(self.linked_at(), first)
        self.source("limits.h", "#error the header was read again\n")
        self.assert_exit(self.build(), 3, "the header was read again")

    def test_flags_as_an_editor_on_windows_saves_them(self):
        self.source("impl.c", '#include <ways.h>\n_Static_assert(WAYS == BASE, "");' + DESCRIPTOR)
        self.source("my headers/ways.h", "#define BASE 4\n")
        self.source("icfuzz.flags", "\ufeff-DWAYS=4 # it's polymorphic\r\n\r\n'-Imy headers'\t-lm")
        self.assert_exit(self.build(), 0)
        self.source("icfuzz.flags", "-DWAYS=5 '-Imy headers'")
        self.assert_exit(self.build(), 3, "static assertion failed")
        self.source("icfuzz.flags", "-DWAYS=4".encode("utf-16"))
        self.assert_exit(self.build(), 2, "UTF-16")

    def test_cxx(self):
        self.source("impl.cpp", DESCRIPTOR + "int *make() { return new int; }")
        self.assert_exit(self.build(), 0)

    def test_a_missing_entry_point_is_named(self):
        self.source("impl.c", DESCRIPTOR.replace("icfuzz_implementation", "implementation"))
        self.assert_exit(self.build(), 3, "entry point: const ic_impl icfuzz_implementation")

    def test_blocking_calls_are_named(self):
        calls = ["pthread_mutex_lock", "pthread_cond_wait", "sem_wait", "sleep", "sched_yield"]
        calls += ["syscall", "pthread_rwlock_rdlock", "nanosleep", "mtx_lock"]
        text = "".join(f"int {name}(void); void {name}_(void) {{ {name}(); }}" for name in calls)
        self.source("impl.c", DESCRIPTOR + text)
        self.assert_exit(self.build(), 3, *(f"  impl.c calls {name}\n" for name in calls))
        self.assertFalse((self.out / WORKER).exists())

    def test_blocking_through_the_cxx_library_is_named(self):
        self.source("impl.c", DESCRIPTOR)
        self.source("sub/lock.cc", "#include <mutex>\nvoid take(std::mutex &m) { m.lock(); }")
        self.assert_exit(self.build(), 3, "sub/lock.cc calls pthread_mutex_lock", "std::mutex")

    def test_wrong_calls(self):
        self.assert_exit(self.build(), 2, "is not a folder")
        self.source("README", "")
        self.assert_exit(self.build(), 2, "has no .c")
        self.assert_exit(self.build("libfuzzer-leak"), 2, "'libfuzzer-leak'")


class ContentTest(SourcesTest):
    """Every file here is older than any build, as after cp -p, tar x or rsync -a."""

    def source(self, name, content):
        path = super().source(name, content)
        os.utime(path, (10**9, 10**9))
        return path

    def setUp(self):
        super().setUp()
        self.announce("WORD")
        self.source("../outside/word.h", '#define WORD "first"')
        self.source("icfuzz.flags", "-I../nearer -I../outside")
        self.assertEqual(self.word(), "first")

    def announce(self, word):
        main = f"__attribute__((constructor)) static void say(void) {{ puts({word}); exit(0); }}"
        headers = '#include <stdio.h>\n#include <stdlib.h>\n#include "word.h"\n'
        self.source("impl.c", f"{headers}const char *other(void);{DESCRIPTOR}{main}")

    def word(self, product=WORKER):
        self.assert_exit(self.build(product), 0)
        return run(self.out / product).stdout.strip()

    def test_a_source_is_replaced_while_another_configuration_is_built(self):
        self.announce('"next"')
        self.assertEqual(self.word("bin/icfuzz"), "next")
        self.assertEqual(self.word(), "next")

    def test_a_header_is_replaced_hidden_and_removed(self):
        for name, word in [("../outside", "other"), ("../nearer", "near"), (".", "own")]:
            self.source(f"{name}/word.h", f'#define WORD "{word}"')
            self.assertEqual(self.word(), word)
        (self.sources / "word.h").unlink()
        self.assertEqual(self.word(), "near")

    def test_a_source_is_added_removed_and_comes_back_changed(self):
        self.announce("other()")
        for word in "one", "two":
            added = self.source("other.c", f'const char *other(void) {{ return "{word}"; }}')
            self.assertEqual(self.word(), word)
            added.unlink()
            self.assert_exit(self.build(), 3, "undefined symbol: other")

    def test_a_linked_library_is_replaced(self):
        self.announce("other()")
        self.source("icfuzz.flags", "-I../outside ../other.o")
        for word in "one", "two":
            text = self.source("../other.c", f'const char *other(void) {{ return "{word}"; }}')
            compiler = (BUILD / "kit" / "compiler").read_text().strip()
            self.assert_exit(run(compiler, "-fPIC", "-c", text, cwd=self.scratch), 0)
            os.utime(self.scratch / "other.o", (10**9, 10**9))
            self.assertEqual(self.word(), word)


class UnhookedAtomicsTest(SourcesTest):
    C = r"""
    #include <icfuzz/code.h>
    #include <stdatomic.h>
    #include "../wrapper.h"
    typedef struct { long a, b; } pair;
    struct s { _Atomic int c11; int plain, other; volatile int seen; struct s *next; } global;
    int hooked(struct s *p, int expected) {
        IC_STORE(32, &p->plain, expected ? IC_LOAD(32, &global.other, RELAXED) : 1, RELEASE);
        return IC_CAS(32, &p->next->plain, &expected, 1, SEQ_CST, RELAXED);
    }
    int announced(struct s *p, ic_code_space *space) {
        volatile int local[2] = {0};
        ic_code_store32(32, space, space->start, 1);
        ic_access(32, &p->next->other, 4, IC_ACCESS_WRITE);
        __sync_fetch_and_add(&p->next->other, 1);
        ic_access(32, &global.other, 4, IC_ACCESS_READ);
        wrapped_load(&global.other);
        ic_pass(32);
        atomic_store(&p->c11, 1);
        atomic_thread_fence(memory_order_seq_cst);
        __asm__ volatile("lock; addl $0,0(%%rsp)" ::: "memory");
        return local[1];
    }
    int skipped(struct s *p, int x) {
        IC_STORE(32, &p->plain, 1, RELAXED);
        __atomic_store_n(&p->plain, 2, __ATOMIC_RELAXED); // atomic store
        ic_access(32, &p->plain, 4, IC_ACCESS_READ);
        x += p->plain + __atomic_load_n(&p->other, __ATOMIC_ACQUIRE); // atomic load
        p->c11++; // atomic read-modify-write
        x += atomic_load(&p->c11); // atomic load
        __sync_bool_compare_and_swap(&global.plain, 0, 1); // atomic read-modify-write
        __asm__ volatile("lock\n\tincl %0" : "+m"(p->other)); // atomic in inline assembly
        __asm__ volatile("xchgl %0, %1" : "+r"(x), "+m"(p->other)); // atomic in inline assembly
        x += wrapped_load(&p->other); // atomic load
        return x + p->seen; // volatile load
    }
    """
    CXX = """
    #include <atomic>
    #include <icfuzz/hooks.h>
    std::atomic<int> counter;
    int count(std::atomic<void *> &cell, void *old) {
        static int once = counter.is_lock_free() + (old == nullptr);
        ic_access(32, &cell, sizeof cell, IC_ACCESS_READ);
        old = cell.load(std::memory_order_acquire);
        cell.compare_exchange_strong(old, nullptr); // atomic read-modify-write
        counter = once; // atomic store
        return counter; // atomic load
    }
    """

    def test_each_is_named_once_on_every_run(self):
        self.source("../wrapper.h", "#define wrapped_load(p) inner(p)\n"
                    "static inline int inner(int *p) { return __atomic_load_n(p, 0); }")
        self.source("impl.c", DESCRIPTOR)
        expected = []
        for name, text in ("a é.c", self.C), ("sub/b.cpp", self.CXX):
            self.source(name, text)
            for number, line in enumerate(text.split("\n"), 1):
                expected += [f"{name}:{number}: {kind}" for kind in line.split("// ")[1:]]
        for _ in "built", "cached":
            result = self.build()
            self.assert_exit(result, 0, "warning: these accesses skip the hooks")
            self.assertEqual(re.findall(r"^  (.*:\d+: .*)", result.stdout, re.M), expected)

    def test_the_tool_warns_once_and_still_runs(self):
        shutil.copytree(SOURCE / "examples" / "template", self.sources)
        text = (self.sources / "cache.c").read_text()
        hooked = "IC_LOAD(P_LOAD, site, SEQ_CST)"
        line = text[: text.index(hooked)].count("\n") + 1
        self.source("cache.c", text.replace(hooked, "__atomic_load_n(site, __ATOMIC_SEQ_CST)"))
        scenario = self.write("one.ic", "icfuzz 1\nm0 call n0 virtual A\n")
        replay = ["replay", scenario, "--impl", self.sources, "--sanitizer", "none"]
        for _ in "built", "cached":
            result = run(BUILD / "bin" / "icfuzz", *replay, XDG_CACHE_HOME=self.scratch)
            self.assert_exit(result, 0)
            self.assertEqual(result.stdout.count(f"cache.c:{line}: atomic load"), 1, result.stdout)

    def test_the_examples_draw_no_warning(self):
        for name in "template", "jdk23":
            result = run(BUILD / "build-impl", SOURCE / "examples" / name, self.out, "bin")
            self.assertEqual((result.returncode, result.stdout), (0, ""))


if __name__ == "__main__":
    unittest.main()
