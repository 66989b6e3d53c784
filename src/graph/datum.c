#include "graph/datum.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/sync.h"
#include "plan/descriptor.h"
#include "runtime/pages.h"

enum { GE_DT_UNDEFINED = 28 };

const struct datum unknown_datum = {{"a tensor", NO_DTYPE, UNKNOWN_RANK}, ACL_FORMAT_ND};

/* ---- Types ---- */

bool shape_is_known(const view *type)
{
    for (int dim = 0; dim < type->rank; dim++)
        if (type->shape[dim] == UNKNOWN_EXTENT)
            return false;
    return type->rank != UNKNOWN_RANK;
}

bool shapes_agree(const view *a, const view *b)
{
    if (a->rank != b->rank)
        return a->rank == UNKNOWN_RANK || b->rank == UNKNOWN_RANK;
    for (int dim = 0; dim < a->rank; dim++)
        if (a->shape[dim] != b->shape[dim] && a->shape[dim] >= 0 && b->shape[dim] >= 0)
            return false;
    return true;
}

struct text extents_text(const view *type)
{
    return type->rank == UNKNOWN_RANK ? text_of("[-2]") : text_of_ints(type->shape, type->rank);
}

struct text type_text(const view *type)
{
    return text_of("%s %s", dtype_name(type->dtype), extents_text(type).chars);
}

size_t type_bytes(const view *type)
{
    return (size_t)ceil_div(view_count(type) * dtype_bits(type->dtype), 8);
}

/* An extent of 0 does not excuse the others, whose products become strides. */
bool is_too_large(const view *type)
{
    int64_t count = 1;
    for (int dim = 0; dim < type->rank; dim++)
        if (__builtin_mul_overflow(count, max_i64(type->shape[dim], 1), &count))
            return true;
    return count > (int64_t)MAX_BLOCK_SIZE;
}

view dense_view(const view *type)
{
    view dense = {type->name, type->dtype, type->rank};
    int64_t stride = 1;
    for (int dim = type->rank - 1; dim >= 0; dim--) {
        dense.shape[dim] = type->shape[dim];
        dense.strides[dim] = type->shape[dim] == 1 ? 0 : stride;
        stride *= type->shape[dim];
    }
    return dense;
}

static bool is_plain(int32_t format)
{
    enum { CHWN = 14, DHWCN = 31, CN = 34, DHWNC = 36, RESERVED = 40 };
    switch (format) {
    case CHWN:
    case DHWCN:
    case CN:
    case DHWNC:
    case RESERVED: return true;
    default: return format_is_plain(format);
    }
}

const char *read_type(struct datum *datum, int32_t type, int32_t format, int64_t rank,
                      const int64_t *dims)
{
    *datum = unknown_datum;
    datum->type.dtype = dtype_from_acl((aclDataType)type);
    datum->format = (aclFormat)format;
    if (datum->type.dtype == NO_DTYPE && type != GE_DT_UNDEFINED && type != ACL_DT_UNDEFINED)
        return "has a dtype that no operator here takes, such as a string or a quantised type";
    if (!is_plain(format))
        return "is in a hardware layout, and only plain formats are supported";
    if (rank < 0 || rank > MAX_RANK)
        return "has a rank above 8";
    if (rank == 1 && dims[0] == UNKNOWN_RANK)
        return NULL;
    for (int dim = 0; dim < rank; dim++) {
        if (dims[dim] < UNKNOWN_EXTENT)
            return "has an extent below -1";
        datum->type.shape[dim] = dims[dim];
    }
    datum->type.rank = (int)rank;
    return is_too_large(&datum->type) ? "has too many elements" : NULL;
}

const char *read_desc(struct datum *datum, const foothill_desc *desc)
{
    const char *problem = read_type(datum, desc->has_type ? desc->type : GE_DT_UNDEFINED,
                                    desc->format, desc->shape.rank, desc->shape.dims);
    if (!desc->has_shape)
        datum->type.rank = UNKNOWN_RANK;
    return problem;
}

const char *read_tensor(struct datum *datum, const foothill_desc *desc, const void *data,
                        size_t bytes)
{
    const char *problem =
        read_type(datum, desc->type, desc->format, desc->shape.rank, desc->shape.dims);
    if (problem)
        return problem;
    if (datum->type.dtype == NO_DTYPE || !shape_is_known(&datum->type))
        return "has an unknown dtype or shape";
    size_t needed = type_bytes(&datum->type);
    if (needed > 0 && (!data || bytes < needed))
        return "has fewer bytes than its shape and dtype need";
    datum->data = needed > 0 ? (char *)data : NULL;
    return NULL;
}

static int32_t type_number(enum dtype dtype)
{
    for (int32_t number = 0; number <= ACL_FLOAT4_E1M2 && dtype != NO_DTYPE; number++)
        if (dtype_from_acl((aclDataType)number) == dtype)
            return number;
    return GE_DT_UNDEFINED;
}

void write_desc(foothill_desc *desc, const struct datum *datum)
{
    const view *type = &datum->type;
    desc->has_type = type->dtype != NO_DTYPE;
    desc->type = type_number(type->dtype);
    desc->format = desc->origin_format = datum->format;
    desc->has_shape = true;
    desc->shape = (foothill_shape){type->rank == UNKNOWN_RANK ? 1 : type->rank, {UNKNOWN_RANK}};
    for (int dim = 0; dim < type->rank; dim++)
        desc->shape.dims[dim] = type->shape[dim];
    desc->origin_shape = desc->shape;
    desc->real_dim_count = max_i64(type->rank, 0);
}

int64_t datum_integer(const struct datum *datum, int64_t index)
{
    if (datum->type.dtype == I32)
        return ((const int32_t *)datum->data)[index];
    return ((const int64_t *)datum->data)[index];
}

/* ---- Memory ---- */

struct host_block {
    atomic_int references;
    size_t size;
    char *data;
};

enum { LEAST_MAPPED = HUGE_PAGE / 2, MOST_SPARE = 8 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct host_block *spare[MOST_SPARE]; /* the newest first */
static int keepers;

static void block_free(struct host_block *block)
{
    if (block && block->size >= LEAST_MAPPED)
        munmap(block->data, block->size);
    else if (block)
        free(block->data);
    free(block);
}

static struct host_block *take_spare(size_t size)
{
    struct host_block *found = NULL;
    lock(&mutex);
    for (int i = 0; i < MOST_SPARE; i++) {
        if (!found && spare[i] && spare[i]->size == size)
            found = spare[i];
        if (found)
            spare[i] = i + 1 < MOST_SPARE ? spare[i + 1] : NULL;
    }
    unlock(&mutex);
    return found;
}

static struct host_block *make_block(size_t size)
{
    struct host_block *block = malloc(sizeof *block);
    if (!block)
        return NULL;
    block->size = size;
    block->data =
        size >= LEAST_MAPPED ? pages_map(size, HUGE_PAGE, true) : aligned_alloc(CACHE_LINE, size);
    if (block->data)
        return block;
    free(block);
    return NULL;
}

aclError host_block_new(struct host_block **block, char **data, size_t bytes)
{
    size_t size = round_up(bytes > 0 ? bytes : 1, CACHE_LINE);
    size = size >= LEAST_MAPPED ? round_up(size, HUGE_PAGE) : size;
    *block = size >= LEAST_MAPPED ? take_spare(size) : NULL;
    if (!*block && bytes <= MAX_BLOCK_SIZE)
        *block = make_block(size);
    if (!*block) {
        fail(ACL_ERROR_BAD_ALLOC, "the host cannot give %s of memory", text_of_bytes(bytes).chars);
        return ACL_ERROR_BAD_ALLOC;
    }
    atomic_init(&(*block)->references, 1);
    *data = (*block)->data;
    return ACL_SUCCESS;
}

void host_block_release(struct host_block *block)
{
    if (!block || --block->references > 0)
        return;
    if (block->size >= LEAST_MAPPED) {
        lock(&mutex);
        for (int i = 0; i < MOST_SPARE && keepers > 0; i++) {
            struct host_block *older = spare[i];
            spare[i] = block;
            block = older;
        }
        unlock(&mutex);
    }
    block_free(block);
}

void host_blocks_keep_spare(bool wanted)
{
    lock(&mutex);
    keepers += wanted ? 1 : -1;
    for (int i = 0; i < MOST_SPARE && keepers == 0; i++) {
        block_free(spare[i]);
        spare[i] = NULL;
    }
    unlock(&mutex);
}

aclError datum_allocate(struct datum *datum)
{
    size_t bytes = type_bytes(&datum->type);
    datum->block = NULL;
    datum->data = NULL;
    return bytes > 0 ? host_block_new(&datum->block, &datum->data, bytes) : ACL_SUCCESS;
}

aclError datum_make_private(struct datum *datum)
{
    if (!datum->data || (datum->block && datum->block->references == 1))
        return ACL_SUCCESS;
    struct datum copy = *datum;
    aclError status = datum_allocate(&copy);
    if (status || !copy.data)
        return status;
    memcpy(copy.data, datum->data, type_bytes(&datum->type));
    datum_release(datum);
    *datum = copy;
    return ACL_SUCCESS;
}

struct datum datum_share(const struct datum *datum)
{
    if (datum->block)
        datum->block->references++;
    return *datum;
}

void datum_release(struct datum *datum)
{
    host_block_release(datum->block);
    datum->block = NULL;
    datum->data = NULL;
}
