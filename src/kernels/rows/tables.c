#include "kernels/rows/kernel.h"

extern rows_table rows_norm_f32 PER_ISA(rows_norm_f32);
extern rows_table rows_norm_f64 PER_ISA(rows_norm_f64);
extern rows_table rows_norm_grad_f32 PER_ISA(rows_norm_grad_f32);
extern rows_table rows_norm_grad_f64 PER_ISA(rows_norm_grad_f64);
extern rows_table rows_softmax_f32 PER_ISA(rows_softmax_f32);
extern rows_table rows_softmax_f64 PER_ISA(rows_softmax_f64);
extern rows_table rows_softmax_grad_f32 PER_ISA(rows_softmax_grad_f32);
extern rows_table rows_softmax_grad_f64 PER_ISA(rows_softmax_grad_f64);
extern rows_table rows_quant_f32 PER_ISA(rows_quant_f32);

static const struct rows_kernel *const f32_tables[] = {
    rows_norm_f32,         rows_norm_grad_f32, rows_softmax_f32,
    rows_softmax_grad_f32, rows_quant_f32,     NULL,
};
static const struct rows_kernel *const f64_tables[] = {
    rows_norm_f64, rows_norm_grad_f64, rows_softmax_f64, rows_softmax_grad_f64, NULL,
};

const struct rows_kernel *rows_find_kernel(enum rows_op op, enum dtype dtype)
{
    for (const struct rows_kernel *const *table = dtype == F64 ? f64_tables : f32_tables; *table;
         table++)
        if ((*table)[op].passes[0])
            return &(*table)[op];
    return NULL;
}
