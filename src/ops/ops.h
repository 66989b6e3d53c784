/* What every plan function includes. */
#pragma once

#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/views.h"
