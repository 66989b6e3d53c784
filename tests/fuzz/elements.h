/* The dtypes, and the values that fill a tensor. */
#pragma once

#include "call.h"

enum category { CATEGORY_INTEGER, CATEGORY_FLOAT, CATEGORY_CODE };

struct element_type {
    aclDataType type;
    const char *name; /* as messages spell it */
    int bits;
    enum category category;
    aclDataType part; /* the type itself, unless it is complex */
};

/* The common ones come first. */
extern const struct element_type element_types[];
enum { COMMON_TYPES = 10, ALL_TYPES = 26 };

/* An unknown type is taken for bytes. */
const struct element_type *element_type(aclDataType type);
bool is_inexact(aclDataType type);
size_t bytes_of(aclDataType type, int64_t count);

void store_number(void *to, aclDataType type, struct number number);
/* Of a floating type that is not complex. */
double load_real(const void *from, aclDataType type);

/* The tensor's elements in row-major order. */
void fill_elements(char *elements, const struct tensor *tensor, uint64_t seed);

int64_t hostile_integer(void);
double hostile_real(void);
