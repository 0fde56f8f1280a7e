#include "frontend/stats.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

stats *stats_map(const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) {
        return NULL;
    }
    void *mapped = ftruncate(file, sizeof(stats)) == 0
                       ? mmap(NULL, sizeof(stats), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    close(file);
    return mapped != MAP_FAILED ? mapped : NULL;
}
