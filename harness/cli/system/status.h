/* The tool's exit statuses. Where several apply, the highest is given. */
#pragma once

enum {
    EXIT_CLEAN = 0,
    EXIT_FINDING = 1,
    EXIT_USAGE = 2,  /* a wrong call, or unreadable input */
    EXIT_BROKEN = 3, /* the run itself failed */
};
