/* Either header of this name may be the one that a program finds, so both give all statuses. */
#ifndef FOOTHILL_GE_GE_ERROR_CODES_H
#define FOOTHILL_GE_GE_ERROR_CODES_H

#include "../graph/ge_error_codes.h"

#endif
