/* The rules by name. */
#pragma once

#include "observe/rules.h"

const char *rule_name(enum rule rule);
void print_rules(void);
