/* Suppression files: findings that the user knows of and accepts. */
#pragma once

#include "cli/report.h"

/* Adds a file's entries, or exits with the line that is wrong. */
void read_suppressions(const char *path);
bool is_suppressed(const struct finding *finding);
