/* Dense tensors in host memory, and their types, of which parts may be unknown. */
#pragma once

#include "base/error.h"
#include "graph/foothill_graph.h"
#include "steps/view.h"

enum { UNKNOWN_EXTENT = -1, UNKNOWN_RANK = -2 };

/* Memory with a count of references. */
struct host_block;

struct datum {
    view type; /* only its name, dtype, rank and shape count; an unknown dtype is NO_DTYPE */
    aclFormat format;
    char *data;               /* null if the value is not known, or is empty */
    struct host_block *block; /* null if the data is borrowed */
};

extern const struct datum unknown_datum;

/* ---- Types ---- */

bool shape_is_known(const view *type);
/* Whether two shapes can turn out to be the same. */
bool shapes_agree(const view *a, const view *b);
/* "[2, -1]", or "[-2]" for an unknown rank. */
struct text extents_text(const view *type);
/* "float32 [2, -1]" */
struct text type_text(const view *type);
/* Of a known shape that is not too large. */
size_t type_bytes(const view *type);
bool is_too_large(const view *type);
view dense_view(const view *type);

/* Returns what is wrong with it, to follow the tensor's name; or null. */
const char *read_type(struct datum *datum, int32_t type, int32_t format, int64_t rank,
                      const int64_t *dims);
const char *read_desc(struct datum *datum, const foothill_desc *desc);
/* The same for a tensor with data, whose type must be known. The datum borrows the data. */
const char *read_tensor(struct datum *datum, const foothill_desc *desc, const void *data,
                        size_t bytes);
void write_desc(foothill_desc *desc, const struct datum *datum);

/* An element of an int32 or int64 tensor. */
int64_t datum_integer(const struct datum *datum, int64_t index);

/* ---- Memory ---- */

/* Both fail with a message. */
aclError host_block_new(struct host_block **block, char **data, size_t bytes);
aclError datum_allocate(struct datum *datum);
/* Gives the datum a block that nothing else refers to, copying the data if need be. */
aclError datum_make_private(struct datum *datum);
/* Another reference to the same data. */
struct datum datum_share(const struct datum *datum);
void datum_release(struct datum *datum);
void host_block_release(struct host_block *block); /* accepts null */

/* While somebody asks for it, a few large blocks are kept for reuse: the page faults of a fresh one
 * take longer than most operators. */
void host_blocks_keep_spare(bool wanted);
