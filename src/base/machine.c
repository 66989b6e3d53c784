#include "base/machine.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

enum { SAFE_CORES = 1, SAFE_CACHE = 8 * MIB, SAFE_MEMORY = 1024 * MIB, MAX_CPUS = 8192 };

const char *isa_name(enum isa isa)
{
    static const char *const names[ISA_COUNT] = {"generic", "neon", "avx2", "avx512"};
    return names[isa];
}

bool machine_has_isa(enum isa isa)
{
#ifdef BUILT_FOR_avx2
    /* Every CPU with AVX2 and FMA has F16C, for which older compilers have no test. */
    if (isa == ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
#if defined(AVX512_IS_EMULATED)
    if (isa == ISA_AVX512)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#elif defined(BUILT_FOR_avx512)
    if (isa == ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#endif
#ifdef BUILT_FOR_neon
    if (isa == ISA_NEON)
        return true;
#endif
    return isa == ISA_GENERIC;
}

/* The file's first line, or "". */
static struct text first_line(const char *directory, const char *name)
{
    struct text line = {""};
    FILE *file = fopen(text_of("%s/%s", directory, name).chars, "re");
    if (file) {
        if (!fgets(line.chars, sizeof line.chars, file))
            line.chars[0] = '\0';
        fclose(file);
    }
    return line;
}

static int64_t first_number(const char *directory, const char *name)
{
    return strtoll(first_line(directory, name).chars, NULL, 10);
}

/* Each reads one cgroup's limit, in the file of version 2 or of version 1; 0 or less is none. */
static int64_t cpu_limit(const char *directory)
{
    struct text line = first_line(directory, "cpu.max");
    char *rest;
    int64_t quota = strtoll(line.chars, &rest, 10);
    int64_t period = strtoll(rest, NULL, 10);
    if (!line.chars[0]) {
        quota = first_number(directory, "cpu.cfs_quota_us");
        period = first_number(directory, "cpu.cfs_period_us");
    }
    return quota > 0 && period > 0 ? ceil_div(quota, period) : 0;
}

static int64_t memory_limit(const char *directory)
{
    return max_i64(first_number(directory, "memory.max"),
                   first_number(directory, "memory.limit_in_bytes"));
}

/* Lowers a figure to the tightest limit on our cgroups and their ancestors. */
static int64_t within_cgroup_limits(int64_t figure, int64_t (*read_limit)(const char *directory))
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return figure;

    char line[512];
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char *path = strsep(&rest, "\n");
        for (char *end = path ? strchr(path, '\0') : NULL; end; end = strrchr(path, '/')) {
            *end = '\0';
            int64_t limit = read_limit(text_of("/sys/fs/cgroup/%s%s", controllers, path).chars);
            if (limit > 0)
                figure = min_i64(figure, limit);
        }
    }
    fclose(file);
    return figure;
}

int machine_cores(void)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
    int cores = 0;
    if (sched_getaffinity(0, sizeof allowed, allowed) == 0)
        cores = CPU_COUNT_S(sizeof allowed, allowed);
    if (cores < 1) {
        log_line(LOG_WARNING, "the core count reads as %d; using %d", cores, SAFE_CORES);
        return SAFE_CORES;
    }
    return (int)within_cgroup_limits(cores, cpu_limit);
}

size_t machine_memory(void)
{
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (bytes < MIB) {
        log_line(LOG_WARNING, "the memory size reads as %ld; using %d", bytes, SAFE_MEMORY);
        return SAFE_MEMORY;
    }
    return (size_t)within_cgroup_limits(bytes, memory_limit);
}

size_t machine_last_level_cache(void)
{
    /* sysconf gives a whole package's cache on AMD and nothing on Arm; sysfs gives this core's. */
    int64_t bytes = 0;
    for (int index = 0; index < 8; index++) {
        struct text directory = text_of("/sys/devices/system/cpu/cpu0/cache/index%d", index);
        bytes = max_i64(bytes, first_number(directory.chars, "size") * KIB);
    }
    if (bytes <= 0) {
        log_line(LOG_WARNING, "the cache size reads as %ld; using %d", bytes, SAFE_CACHE);
        return SAFE_CACHE;
    }
    return (size_t)bytes;
}
