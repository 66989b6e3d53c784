/* The index engine's steps: moves whose addresses come from data. An index out of range is a fault.
 * Indices are int32 or int64 unless a step says otherwise. */
#pragma once

#include "steps/step.h"

enum index_op {
    /* Between a table, in[INDEX_TABLE], and a direct operand of the same dtype, as
     * index_attributes pairs their elements. All may have any strides.
     *
     * A gather's direct operand is out[0]. If in[INDEX_COUNT] is present, out[0] is first cut to
     * that extent along the indices' last dimension. */
    INDEX_GATHER,
    /* A scatter's is in[INDEX_SOURCE], which may be a constant, and out[0] is the table. Elements
     * that meet in one place arrive in the source's row-major order. */
    INDEX_ASSIGN,
    INDEX_ADD,      /* of COMBINABLE dtypes */
    INDEX_MULTIPLY, /* the same */
    INDEX_MAX,      /* of the real ones among them; a NaN wins */
    INDEX_MIN,

    /* in[0] is a dense mask of bools, and out[1], where present, gets the number that are true. */
    INDEX_NONZERO,  /* out[0] gets their coordinates; the attribute is the int dimension it cuts */
    INDEX_COMPRESS, /* the vector out[0] gets those elements of the dense in[1] */
    INDEX_EXPAND,   /* those elements of the dense out[0] get the first ones of the vector in[1] */

    /* out[0] is in[0] with zeros below, or above, the diagonal that the int64 attribute gives.
     * Both have dense rows, and rank 2 or more. */
    INDEX_KEEP_UPPER,
    INDEX_KEEP_LOWER,

    /* Matrices of rank 3, side by side: each input fills the columns of out[0] from its entry of
     * the attribute, an array of int64, on. Inputs have any strides, and are of the output's dtype
     * or constants. */
    INDEX_JOIN,

    /* All operands are dense and int64. */
    INDEX_REPEAT, /* out[0] has each i in[0][i] times, and must be filled exactly */
    /* Groups the positions of in[0] by their value: those that hold v are out[1][out[0][v]] up to
     * out[1][out[0][v + 1]], in order. The attributes are bag_attributes. */
    INDEX_GROUP,

    /* Row b of out[0] folds the rows of in[BAG_TABLE] that are named from in[BAG_STARTS][b] up to
     * the next start, or the end, of in[BAG_ROWS]. Those two and the further outputs are int64, the
     * others of one float dtype. The table's rows are dense, and so is everything else. */
    INDEX_BAG_SUM, /* each times its entry of in[BAG_WEIGHTS], if that is present */
    INDEX_BAG_ADD, /* the same, added to what out[0] holds, which is also in[BAG_BASE] */
    INDEX_BAG_MEAN,
    INDEX_BAG_MAX, /* out[BAG_WINNERS] gets the row that each maximum came from */
};

enum { INDEX_TABLE, INDEX_SOURCE, INDEX_COUNT = INDEX_SOURCE, INDEX_FIRST };
enum { COMBINABLE = SET(F32) | SET(F64) | SET(I32) | SET(I64) | SET(C128) };

struct index_attributes {
    int indices; /* the inputs from INDEX_FIRST on */
    /* They broadcast to the direct operand's dimensions before this one. */
    int indices_end;
    int indexed[MAX_RANK]; /* for each index, the table's dimension that it chooses from */
    int follows[MAX_RANK]; /* for each direct dimension, the table's that moves with it, or -1 */
    bool wraps;            /* a negative index counts from the end */
};

enum { BAG_TABLE, BAG_ROWS, BAG_STARTS, BAG_WEIGHTS, BAG_BASE };
/* Optional outputs: each bag's number of rows, and the bag of each entry of in[BAG_ROWS]. */
enum { BAG_SIZES = 1, BAG_OWNERS, BAG_WINNERS };

struct bag_attributes {
    int64_t skipped_row; /* or -1 */
    bool wraps;          /* for INDEX_GROUP: a negative value counts from the end */
};
