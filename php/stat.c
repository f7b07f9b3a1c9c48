/* Loaded into the app's processes beside libfaketime. It pins what the kernel says of files: the
 * times of one that was just written, and the free space on the disk. libfaketime cannot, as it
 * misses stat() from glibc 2.33 on, and PHP's own functions cannot be replaced before PHP 8.
 *
 * It is for 64-bit Linux, and names no version of the C library, so one build serves every image.
 * After changing it, run php/build-stat.sh.
 */

#include <stdlib.h>
#include <linux/fcntl.h>
#include <asm/stat.h>
#include <asm/unistd.h>

long syscall(long number, ...);
long time(long *);  /* libfaketime's */

const char hopgate_source[] = SOURCE_DIGEST;
static long since = -1;  /* the real second at which the sandbox was opened */

__attribute__((constructor)) static void start(void)
{
    const char *text = getenv("HOPGATE_SINCE");
    since = text ? (long) (strtoul(text, 0, 16) & 0xffffffff) : -1;
}

/* A time that hopgate or the app has set is a whole second. One with a fraction is the kernel's. */
static int pinned(long result, struct stat *info)
{
    if (result == 0 && since >= 0) {
        if (info->st_mtime_nsec && info->st_mtime >= since) {
            info->st_mtime = time(0);
            info->st_mtime_nsec = 0;
        }
        info->st_atime = info->st_ctime = info->st_mtime;
        info->st_atime_nsec = info->st_ctime_nsec = info->st_mtime_nsec;
    }
    return result;
}

static int at(int folder, const char *path, struct stat *info, int flags)
{
    return pinned(syscall(__NR_newfstatat, folder, path, info, flags), info);
}

/* Each function has a twin that ends in 64. Before glibc 2.33, they took a version first. */
#define DEFINE(name, old_name, call, ...) \
    int name(__VA_ARGS__) { return call; } \
    int name##64(__VA_ARGS__) { return call; } \
    int old_name(int version, __VA_ARGS__) { return call; } \
    int old_name##64(int version, __VA_ARGS__) { return call; }

DEFINE(stat, __xstat, at(AT_FDCWD, path, info, 0), const char *path, struct stat *info)
DEFINE(lstat, __lxstat, at(AT_FDCWD, path, info, AT_SYMLINK_NOFOLLOW), const char *path, struct stat *info)
DEFINE(fstat, __fxstat, pinned(syscall(__NR_fstat, file, info), info), int file, struct stat *info)
DEFINE(fstatat, __fxstatat, at(folder, path, info, flags), int folder, const char *path, struct stat *info, int flags)

struct disk {  /* glibc's struct statvfs */
    unsigned long block_size, fragment_size, blocks, free_blocks, usable_blocks;
    unsigned long files, free_files, usable_files, id, flags, longest_name, spare[3];
};

/* 64 of 128 GiB are free. */
int statvfs(const char *path, struct disk *disk)
{
    struct stat info;
    if (at(AT_FDCWD, path, &info, 0) != 0) {
        return -1;
    }
    *disk = (struct disk) {4096, 4096, 1 << 25, 1 << 24, 1 << 24, 1 << 23, 1 << 22, 1 << 22, 0, 0, 255};
    return 0;
}

int statvfs64(const char *path, struct disk *disk) __attribute__((alias("statvfs")));
