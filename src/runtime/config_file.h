/* The JSON file that aclInit may be given. */
#pragma once

#include "base/error.h"

/* Sets *default_device, to -1 if the file names none. Fails with the line of a syntax error. */
aclError config_file_read(const char *path, int *default_device);
