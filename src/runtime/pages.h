/* Anonymous address ranges with a chosen alignment. */
#pragma once

#include "base/util.h"

enum { HUGE_PAGE = 2 * MIB };
/* Sizes above this are refused before any arithmetic on them can overflow. */
#define MAX_BLOCK_SIZE ((size_t)1 << 48)

/* Bytes and alignment are multiples of the page size. Null on failure; free with munmap. */
char *pages_map(size_t bytes, size_t alignment, bool accessible);
