/* Short strings passed by value, so that one expression can format several into a message. */
#pragma once

#include "base/util.h"

struct text {
    char chars[256];
};

/* Both cut what does not fit. */
struct text text_of(const char *format, ...) PRINTF_LIKE(1);
void text_append(struct text *text, const char *format, ...) PRINTF_LIKE(2);
/* Appends an item to a list with commas. */
void text_append_item(struct text *text, const char *item);
/* "[2, 3]" */
struct text text_of_ints(const int64_t *values, int64_t count);
/* "64 MiB" where that is exact, else "100 bytes". */
struct text text_of_bytes(size_t bytes);
