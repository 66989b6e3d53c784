#include "observe/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/sync.h"
#include "observe/checker.h"

enum { FLUSH_BYTES = 64 * KIB, MAX_RECORD_BYTES = 256 * KIB };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int lock_depth;

static struct {
    char path[PATH_MAX];
    pid_t process; /* 0 until it is announced */
    char buffer[FLUSH_BYTES + MAX_RECORD_BYTES];
    size_t complete; /* bytes of whole records */
    size_t used;
    struct record_header header;
    bool overflowed;
    bool gave_up;
} channel;

void tools_lock(void)
{
    if (lock_depth++ == 0)
        lock(&mutex);
}

void tools_unlock(void)
{
    if (--lock_depth == 0)
        unlock(&mutex);
}

bool tools_locked_here(void) { return lock_depth > 0; }

bool channel_open(const char *path)
{
    snprintf(channel.path, sizeof channel.path, "%s", path);
    return access(path, W_OK) == 0;
}

void channel_after_fork(void) { channel.complete = channel.used = channel.process = 0; }

/* Removing it tells the command, and takes neither a descriptor nor room on the disk. */
static void abandon_file(void)
{
    log_line(LOG_ERROR, "cannot write %s: %s", channel.path, strerror(errno));
    struct stat file;
    if (stat(channel.path, &file) == 0 && S_ISREG(file.st_mode))
        unlink(channel.path);
}

/* Opened anew each time, because programs close descriptors that they do not know. */
void channel_flush(void)
{
    if (channel.complete == 0)
        return;
    int program_errno = errno;
    errno = ENOSPC; /* which a short write does not set */
    int file = open(channel.path, O_WRONLY | O_APPEND | O_CLOEXEC);
    bool written =
        file >= 0 && write(file, channel.buffer, channel.complete) == (ssize_t)channel.complete;
    if (!written && errno != ENOENT)
        abandon_file();
    if (file >= 0)
        close(file);
    channel.complete = channel.used = 0;
    errno = program_errno;
}

static void append(const void *bytes, size_t count)
{
    channel.overflowed |= channel.used - channel.complete + count > MAX_RECORD_BYTES;
    if (channel.overflowed)
        return;
    memcpy(channel.buffer + channel.used, bytes, count);
    channel.used += count;
}

static void begin(enum record_kind kind)
{
    channel.header = (struct record_header){.kind = kind, .process = channel.process};
    channel.used = channel.complete + sizeof channel.header;
    channel.overflowed = false;
}

void channel_announce(void)
{
    if (channel.process)
        return;
    channel.process = getpid();
    begin(RECORD_PROCESS);
    record_number(RECORDS_VERSION);
    record_text(program_invocation_short_name);
    record_end();
    channel_flush();
}

void record_begin(enum record_kind kind)
{
    channel_announce();
    begin(kind);
}

void record_number(int64_t number) { append(&number, sizeof number); }

void record_text(const char *text) { append(text, strlen(text) + 1); }

void record_end(void)
{
    if (channel.gave_up)
        return;
    channel.header.size = (uint32_t)(channel.used - channel.complete);
    memcpy(channel.buffer + channel.complete, &channel.header, sizeof channel.header);
    channel.complete = channel.used;
    if (channel.complete >= FLUSH_BYTES)
        channel_flush();
}

/* ---- Memory ---- */

void tools_out_of_memory(void)
{
    record_begin(RECORD_EXHAUSTED);
    record_end();
    channel_flush();
    channel.gave_up = true;
    pending_disarm();
}

bool tools_gave_up(void) { return channel.gave_up; }

void *tools_allocate(size_t bytes)
{
    void *block = calloc(1, bytes);
    if (!block)
        tools_out_of_memory();
    return block;
}

bool make_room(void *array_pointer, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return true;
    void *items;
    memcpy(&items, array_pointer, sizeof items);
    size_t larger = 2 * count + 4;
    void *moved = realloc(items, larger * item_size);
    if (!moved) {
        tools_out_of_memory();
        return false;
    }
    memcpy(array_pointer, &moved, sizeof moved);
    *capacity = larger;
    return true;
}
