/* Devices, and which one a thread is using. */
#pragma once

#include <stdatomic.h>

#include "base/settings.h"

struct device {
    _Atomic size_t memory_used;
    atomic_uint core_limits[2]; /* 0: all cores */

    /* Under the scheduler's lock. */
    aclrtContext primary_context;
    int64_t activations;
    struct stream *default_stream;
    int stream_count;
};

extern struct device devices[MAX_DEVICES];

/* Both fail with a message. Neither takes a lock. */
aclError device_check_id(const char *argument, int64_t id);
aclError device_current(int *id);

/* The device of threads that set none; -1 for no such device. */
aclError device_set_default(int id);

/* Waits for all that is queued on any device. Takes the scheduler's lock. */
aclError device_drain_all(void);

/* Counts bytes against the device's memory, or fails with the out-of-memory status. */
aclError device_charge(int id, size_t bytes);
void device_refund(int id, size_t bytes);
