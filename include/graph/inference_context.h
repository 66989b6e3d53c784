/* Inference needs no context here. This header exists because programs include it. */
#ifndef FOOTHILL_GRAPH_INFERENCE_CONTEXT_H
#define FOOTHILL_GRAPH_INFERENCE_CONTEXT_H

#include "tensor.h"

#endif
