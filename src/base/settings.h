/* The environment's settings, read once. */
#pragma once

#include "base/chip.h"
#include "base/error.h"
#include "base/machine.h"

enum { MAX_DEVICES = 64, MAX_THREADS = 256 };

struct settings {
    const struct chip *chip;
    char soc_name[32];
    bool strict;
    int device_count; /* of the visible ones */
    int physical_ids[MAX_DEVICES];
    size_t device_memory;
    int threads;
    int cores;
    size_t last_level_cache;
    enum isa isa;
    bool log_level_given;
    /* What is wrong with the first setting that could not be understood, or "". */
    char problem[MESSAGE_SIZE / 2];
};

/* Constant once settings_load has run, which every public function sees to. */
extern struct settings settings;

void settings_load(void);
/* The variable's value, or null if it is unset or empty. */
const char *setting_text(const char *name);
void setting_refuse(const char *name, const char *allowed);
/* Accepts decimal digits alone, with a value in the range. */
bool parse_integer(const char *text, int64_t low, int64_t high, int64_t *value);
