#pragma once

#include "ops/ops.h"

void plan_image_to_columns(struct plan *p, const view *self, const int_list *size,
                           const int_list *dilation, const int_list *padding,
                           const int_list *stride, const view *out);
void plan_columns_to_image(struct plan *p, const view *columns, const int_list *image_size,
                           const int_list *size, const int_list *dilation, const int_list *padding,
                           const int_list *stride, const view *out);
