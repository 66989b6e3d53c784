/* The statuses of graphs. */
#ifndef FOOTHILL_GRAPH_GE_ERROR_CODES_H
#define FOOTHILL_GRAPH_GE_ERROR_CODES_H

#include "../ge/ge_api_error_codes.h"

namespace ge
{

typedef uint32_t graphStatus;
const graphStatus GRAPH_SUCCESS = 0;
const graphStatus GRAPH_FAILED = 0xFFFFFFFF;
const graphStatus GRAPH_NODE_WITHOUT_CONST_INPUT = 50331648;
const graphStatus GRAPH_PARAM_INVALID = 50331649;
const graphStatus GRAPH_NOT_CHANGED = 1343242304;

namespace detail
{
inline uint32_t StatusOf(int status) { return status == 0 ? SUCCESS : FAILED; }
} // namespace detail

} // namespace ge

#endif
