/* The story of a run, for `replay --trace`, `minimize` and `explain`. One entry to a line:
 *
 *     RECORD <tab> THREAD <tab> KIND <tab> TEXT [<tab> KEY=VALUE]...
 *
 * RECORD counts from 1, and is `end` once the records have run out. TEXT is a phrase for people.
 *
 *   KIND     when                                  keys
 *   record   a record starts; TEXT is its text
 *   begin    the thread starts a record's          op (that record's number)
 *            operation, which may have had to wait
 *   end      it has finished
 *   step     a step is announced                   step, nmethod, site, holder, in (the operation
 *                                                  of the contract), note (a relevant fact)
 *   park     a stop is reached                     point (its number), name, skip (earlier arrivals
 *                                                  there since the stop was set), stop (the number
 *                                                  of the record that set it)
 *   block    the thread cannot go on               name (of the point)
 *   site     a site has changed                    nmethod, site, before, after, transition,
 *                                                  holder, stub, note
 *   code     live code is patched                  blob, address (an offset in code memory),
 *                                                  before and after (hex: the whole instruction),
 *                                                  target_before and target_after (what a branch
 *                                                  leads to, or a 64-bit mov loads)
 *   nmethod  an nmethod has changed state          nmethod, before, after
 *   holder   a holder has changed hands            holder
 *   stub     a stub is made, cleared or finalised  stub, nmethod, site
 *   finding  an oracle or sanitizer objects; TEXT  signature, level, expected, observed, and the
 *            is the broken rule                    nmethod, site, holder or stub at fault
 *
 * A key that does not apply is left out. Holders are h1, h2...; stubs are b1, b2... */
#ifndef HARNESS_ENGINE_JOURNAL_H
#define HARNESS_ENGINE_JOURNAL_H

#include <stdbool.h>
#include <stdint.h>

bool journal_is_on(void);
/* `format` gives the TEXT and any keys. */
__attribute__((format(printf, 3, 4))) void journal_write(uint32_t thread, const char *kind,
                                                         const char *format, ...);

#endif
