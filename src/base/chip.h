/* Chip profiles: what each chip calls itself, reports and refuses. */
#pragma once

#include "base/dtype.h"

/* The versions that we report. torch_npu chooses code paths by them. */
#define TOOLKIT_VERSION "9.1.0"
#define DRIVER_VERSION "25.5.0"

#define DEFAULT_CHIP "Ascend910B3"

enum chip_family { CHIP_910A, CHIP_910B, CHIP_910_93, CHIP_950, CHIP_310P, CHIP_310B };
enum { CHIP_FAMILIES = CHIP_310B + 1 };

struct chip {
    const char *name;
    enum chip_family family;
    int cube_cores;
    int vector_cores;
    int l2_mebibytes;
};

extern const struct chip chips[];
extern const size_t chip_count;

#define FAMILY(family) (1U << (family))

struct refusal {
    unsigned families;
    const char *operator_name; /* null: every operator */
    dtype_set dtypes;          /* none: the whole operator */
    const char *evidence;
    const char *argument; /* null: every tensor */
    bool exhaustive;      /* the chip is known to take every other standard dtype */
};

/* A row of the table of refusals, or null past its end. */
const struct refusal *chip_refusal(size_t index);

/* Null for an unknown name. Any two digits may follow Ascend910_93. */
const struct chip *chip_find(const char *name);

/* Whether the chip lacks the operator altogether, and which dtypes it refuses in any tensor.
 * A null operator asks for the dtypes that every operator refuses. */
bool chip_lacks_operator(const struct chip *chip, const char *name);
dtype_set chip_refused_dtypes(const struct chip *chip, const char *name);
/* The row by which the chip refuses a dtype in one argument, or null. */
const struct refusal *chip_refusal_of(const struct chip *chip, const char *name,
                                      const char *argument, enum dtype dtype);
