#include "frontend/stats.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static stats in_memory;
stats *stats_totals = &in_memory;

bool stats_keep_in(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) {
        return false;
    }
    void *mapped = ftruncate(file, sizeof(stats)) == 0
                       ? mmap(NULL, sizeof(stats), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close(file);
    if (mapped == MAP_FAILED) {
        return false;
    }
    stats_totals = mapped;
    return true;
}
