/* The environment in which a program finds this installation. packaging/set_env.sh makes the same
 * one. */
#pragma once

/* These exit where they fail. */
void enter_installation(void);
void set_variable(const char *name, const char *value);
