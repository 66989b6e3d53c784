/* JSON text from names that may be any bytes. */
#pragma once

#include <jansson.h>

/* A string in which bytes that are not UTF-8 have become U+FFFD; JSON's null for a null pointer. */
json_t *json_text(const char *bytes);
json_t *json_texts(char *const *until_null);
