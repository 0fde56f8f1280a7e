#include "cli/system/terminal.h"

#include "cli/system/files.h"
#include "cli/system/process.h"
#include "cli/system/status.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>

static const double live_period = 0.25;
static const double first_plain_period = 2;
static const double last_plain_period = 60;

typedef struct stream {
    int fd;
    GString *line; /* held until it ends, so that no character is judged by half of its bytes */
    int failure;   /* an errno */
    bool shows_status;
    double status_due;
    double plain_period;
} stream;

/* A process has one of each. */
static stream streams[STDERR_FILENO + 1];

static void wipe_status(void) {
    for (stream *s = &streams[STDOUT_FILENO]; s <= &streams[STDERR_FILENO]; s++) {
        if (s->shows_status) {
            dprintf(s->fd, "\r\033[K");
            s->shows_status = false;
        }
    }
}

static ssize_t write_printable(void *cookie, const char *data, size_t size) {
    stream *s = cookie;
    g_string_append_len(s->line, data, (gssize)size);
    const char *last = memrchr(s->line->str, '\n', s->line->len);
    if (last != NULL) {
        gssize whole = last + 1 - s->line->str;
        g_autoptr(GString) text = g_string_new("");
        append_printable(text, s->line->str, (size_t)whole, "\n\t");
        g_string_erase(s->line, 0, whole);
        wipe_status();
        s->failure = write_all(s->fd, text->str, text->len) ? s->failure : errno;
    }
    return (ssize_t)size;
}

static FILE *stream_open(int fd) {
    streams[fd] = (stream){.fd = fd, .line = g_string_new(""), .plain_period = first_plain_period};
    FILE *file = fopencookie(&streams[fd], "w", (cookie_io_functions_t){.write = write_printable});
    setvbuf(file, NULL, _IONBF, 0);
    return file;
}

static void terminal_close(void) {
    for (stream *s = &streams[STDOUT_FILENO]; s <= &streams[STDERR_FILENO]; s++) {
        write_printable(s, "\n", s->line->len > 0);
    }
    wipe_status();
    if (terminal_has_failed()) {
        warnx("cannot write standard output: %s", strerror(streams[STDOUT_FILENO].failure));
        _exit(EXIT_BROKEN);
    }
}

void terminal_open(void) {
    /* Or the next file to be opened would take a closed one's place, and be printed into. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            open("/dev/null", O_PATH);
        }
    }
    /* These writes then fail like any other, and the tool can still save its work. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    stdout = stream_open(STDOUT_FILENO);
    stderr = stream_open(STDERR_FILENO);
    atexit(terminal_close);
}

bool terminal_has_failed(void) {
    return streams[STDOUT_FILENO].failure != 0;
}

void terminal_show_status(int fd, const char *format, ...) {
    stream *s = &streams[fd];
    bool first = s->status_due == 0;
    if (seconds_now() < s->status_due) {
        return;
    }
    struct winsize window = {0};
    bool live = ioctl(fd, TIOCGWINSZ, &window) == 0;
    s->status_due = seconds_now() + (live ? live_period : s->plain_period);
    /* Ever rarer, so that a night's log stays short. */
    s->plain_period = MIN(s->plain_period + 1, last_plain_period);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!first && live) {
        /* A line that wraps cannot be redrawn. */
        dprintf(fd, "\r%.*s\033[K", window.ws_col - 1, line);
        s->shows_status = true;
    } else if (!first) {
        dprintf(fd, "%s\n", line);
    }
}
