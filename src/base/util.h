/* Small arithmetic and attribute helpers that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
/* For code whose constant arguments (a dtype, a function) must fold away. */
#define INLINE static inline __attribute__((always_inline))

enum { CACHE_LINE = 64, KIB = 1024, MIB = 1024 * KIB };

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t abs_i64(int64_t a) { return a < 0 ? -a : a; }
static inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline size_t round_up(size_t a, size_t unit) { return (a + unit - 1) / unit * unit; }
