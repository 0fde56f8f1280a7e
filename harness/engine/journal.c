#include "engine/journal.h"

#include "engine/patch_log.h"
#include "engine/tsan.h"
#include "frontend/report.h"

#include <stdarg.h>

bool journal_is_on(void) {
    return run.options.journal != NULL;
}

void journal_write(uint32_t thread, const char *kind, const char *format, ...) {
    FILE *out = run.options.journal;
    tsan_look_away();
    patch_log_flush();
    flockfile(out);
    if (run.record == RECORD_END) {
        fputs("end", out);
    } else {
        fprintf(out, "%u", run.record);
    }
    fprintf(out, "\t%s\t%s\t", say_thread(thread), kind);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fputc('\n', out);
    fflush(out); /* the next instruction may crash */
    funlockfile(out);
    tsan_look_back();
}
