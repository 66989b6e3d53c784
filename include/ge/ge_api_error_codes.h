/* The statuses of sessions. */
#ifndef FOOTHILL_GE_GE_API_ERROR_CODES_H
#define FOOTHILL_GE_GE_API_ERROR_CODES_H

#include <cstdint>

namespace ge
{

typedef uint32_t Status;
const Status SUCCESS = 0;
const Status FAILED = 0xFFFFFFFF;

} // namespace ge

#endif
