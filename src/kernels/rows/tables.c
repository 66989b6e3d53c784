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

rows_chooser rows_narrow_f32 PER_ISA(rows_narrow_f32);
rows_chooser rows_narrow_f64 PER_ISA(rows_narrow_f64);
rows_chooser rows_overlapped_softmax PER_ISA(rows_overlapped_softmax);

/* For one type of lanes. Each list ends with a null. */
struct sources {
    rows_chooser *choosers[3];
    const struct rows_kernel *tables[6];
};

static const struct sources f32_sources = {
    {rows_narrow_f32, rows_overlapped_softmax},
    {rows_norm_f32, rows_norm_grad_f32, rows_softmax_f32, rows_softmax_grad_f32, rows_quant_f32},
};
static const struct sources f64_sources = {
    {rows_narrow_f64},
    {rows_norm_f64, rows_norm_grad_f64, rows_softmax_f64, rows_softmax_grad_f64},
};

const struct rows_kernel *rows_find_kernel(const struct step *step)
{
    const struct rows_attributes *rows = step->attributes;
    const struct sources *sources = rows->dtype == F64 ? &f64_sources : &f32_sources;
    for (rows_chooser *const *choose = sources->choosers; *choose; choose++) {
        const struct rows_kernel *chosen = (*choose)(step);
        if (chosen)
            return chosen;
    }
    for (const struct rows_kernel *const *table = sources->tables; *table; table++)
        if ((*table)[step->op].passes[0])
            return &(*table)[step->op];
    return NULL;
}
