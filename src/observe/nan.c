/* Finds the first task that makes NaN or infinity from finite inputs. */
#include <stdatomic.h>
#include <string.h>

#include "observe/checker.h"
#include "observe/listener.h"

enum oddity { ALL_FINITE, HAS_INFINITY, HAS_NAN };

struct scan {
    struct listener listener;
    bool has_input;
    enum oddity oddity;
    struct text name;
    struct witness origin;
};

static atomic_bool found;

/* Without its sign, infinity is the exponent's mask, and any NaN is above it. */
INLINE uint64_t largest_magnitude(const char *bytes, int64_t count, int size)
{
    uint64_t largest = 0;
    for (int64_t i = 0; i < count; i += size) {
        uint64_t bits = 0;
        memcpy(&bits, bytes + i, (size_t)size);
        bits &= UINT64_MAX >> (65 - 8 * size);
        largest = bits > largest ? bits : largest;
    }
    return largest;
}

static enum oddity scan_run(const char *bytes, int64_t count, enum dtype dtype)
{
    static const uint64_t infinities[] = {
        [F16] = 0x7C00, [BF16] = 0x7F80, [F32] = 0x7F800000, [F64] = 0x7FF0000000000000};
    uint64_t largest = dtype == F64   ? largest_magnitude(bytes, count, 8)
                       : dtype == F32 ? largest_magnitude(bytes, count, 4)
                                      : largest_magnitude(bytes, count, 2);
    if (largest < infinities[dtype])
        return ALL_FINITE;
    return largest == infinities[dtype] ? HAS_INFINITY : HAS_NAN;
}

static void scan_operand(struct scan *scan, const struct operand *operand)
{
    enum dtype dtype = dtype_real_part(operand->dtype);
    struct region region;
    if (scan->oddity || !dtype_in(dtype, ALL_FLOATS) || !region_of(&region, operand))
        return;

    tools_lock();
    const struct block *block = block_at(region.begin);
    ptrdiff_t shift = block ? block->shift : 0;
    scan->origin = block ? origin_of(block, region.begin) : (struct witness){0};
    tools_unlock();

    for (int64_t i = 0, runs = region_runs(&region); i < runs && !scan->oddity; i++)
        scan->oddity = scan_run((char *)region_run_at(&region, i) + shift, region.run, dtype);
    if (scan->oddity)
        scan->name = text_of("%s", operand->name ? operand->name : "an output");
}

/* What a partial write leaves alone is as good as an input. */
static void on_input(struct listener *listener, const struct operand *operand)
{
    struct scan *scan = (struct scan *)listener;
    scan->has_input |= operand->use & USE_READ && !(operand->use & USE_CONSTANT);
    if (operand->use & (USE_READ | USE_PARTIAL))
        scan_operand(scan, operand);
}

static void on_output(struct listener *listener, const struct operand *operand)
{
    if (operand->use & USE_WRITE)
        scan_operand((struct scan *)listener, operand);
}

bool inputs_are_finite(const struct work *work)
{
    struct scan scan = {{on_input}};
    if (!found)
        listen_to(&scan.listener, work);
    return scan.has_input && !scan.oddity;
}

void check_outputs_finite(const struct work *work)
{
    struct scan scan = {{on_output}};
    listen_to(&scan.listener, work);
    if (scan.oddity && !atomic_exchange(&found, true))
        report(&(struct finding){RULE_NAN, {{"in", scan.listener.site}, scan.origin}},
               "%s writes %s to %s, although its inputs are finite", scan.listener.function,
               scan.oddity == HAS_NAN ? "NaN" : "infinity", scan.name.chars);
}
