/* Reading, writing and listing files. The name "-" means standard input or output. */
#pragma once

#include "cli/system/text.h"

bool is_standard_stream(const char *name);
bool file_exists(const char *name);

/* Reads more than `limit` bytes only to show that there are more. Null, with errno, on failure. */
GString *file_read(const char *name, size_t limit);
/* What an open regular file has after the offset `from`, or the last `limit` bytes of that. */
char *file_tail(int fd, size_t from, size_t limit);

/* Returns false, with errno, on failure. */
bool write_all(int fd, const void *data, size_t size);
/* Either the whole file is replaced, keeping its mode, or it is untouched and the tool ends with
 * EXIT_BROKEN. A name that the user chose goes through output_require first. */
void file_write(const char *name, const GString *data);
/* The first of STEM.ENDING, STEM-2.ENDING and so on that is free, or that holds just `same` if that
 * is not null. */
const char *file_name_unused(const char *stem, const char *ending, const GString *same);
/* Writes under such a name, and returns it. */
const char *file_write_new(const char *stem, const char *ending, const GString *data);
/* For a place where another program writes and ignores failure. Lengthens or makes the file, and
 * deletes it; ends the tool as file_write does if there was no room. */
void file_probe(const char *name);

/* Adds `name` if it is a file, or else the files below it, by name, without hidden files and
 * READMEs. Returns false, having said why, if some part cannot be read. */
bool files_list(const char *name, GPtrArray *found);
/* Likewise, for those folders of `parent` that exist. Their names end with a null. */
GPtrArray *files_in(const char *parent, const char *const *folders);

/* The files below those of the parent's folders that exist. `folders` ends with a null. */
GPtrArray *files_below(const char *parent, const char *const *folders);

/* Ends the tool if it is empty or "-". */
void folder_require_name(const char *name);
/* Makes its parents too, or ends the tool. */
void folder_make(const char *name);
void folder_remove(const char *name);
