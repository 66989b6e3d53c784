// The kernels of torch.ops.foothill, whose schemas are in _operators.py. Each makes its results and
// calls one aclnn operator, which checks the arguments. With symbolic shapes on the meta device,
// the same functions are the fake-tensor rules.
#include <ATen/core/dispatch/Dispatcher.h>
#include <foothill/torch.h>

#include "aclnnop/aclnn_dynamic_quant.h"
#include "aclnnop/aclnn_gelu.h"
#include "aclnnop/aclnn_rms_norm.h"
#include "aclnnop/aclnn_softmax.h"

namespace
{

using at::ScalarType;
using at::Tensor;
using c10::SymInt;
using foothill::empty;
using foothill::empty_like;
using Codes = std::optional<ScalarType>;
using Optional = std::optional<Tensor>;
using Shape = c10::SmallVector<SymInt, 8>;
using Two = std::tuple<Tensor, Tensor>;
using Three = std::tuple<Tensor, Tensor, Tensor>;
using Four = std::tuple<Tensor, Tensor, Tensor, Tensor>;

// ---- Results. With a wrong rank they get any shape, so that the operator can name the fault. ----

// Keeps a channels-last layout, or any other order of dimensions that leaves no gaps.
Tensor elementwise_result(const Tensor &x)
{
    if (x.is_contiguous_or_false() || !x.is_non_overlapping_and_dense())
        return empty_like(x);
    return foothill::empty_strided(x.sym_sizes(), x.sym_strides(), x.options());
}

Shape leading_shape(const Tensor &x, int64_t row_rank)
{
    return Shape(x.sym_sizes().slice(0, std::max<int64_t>(x.dim() - row_rank, 0)));
}

ScalarType statistic_dtype(const Tensor &x)
{
    return x.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
}

// One value for each row, with the rank of x.
Tensor statistic(const Tensor &x, int64_t row_rank)
{
    Shape shape = leading_shape(x, row_rank);
    shape.resize(x.dim(), 1);
    return empty(shape, x.options().dtype(statistic_dtype(x)));
}

Tensor row_scales(const Tensor &x, int64_t row_rank)
{
    return empty(leading_shape(x, row_rank), x.options().dtype(at::kFloat));
}

// For an output that the operator demands, and then does not write.
Tensor unused(const Tensor &x) { return empty({SymInt(0)}, x.options().dtype(at::kFloat)); }

SymInt blocks_in(const SymInt &extent, int64_t block) { return (extent + (block - 1)) / block; }

Tensor codes(const Tensor &x, Codes dtype)
{
    int64_t packed = dtype == at::kInt ? 8 : dtype == at::kFloat4_e2m1fn_x2 ? 2 : 1;
    Shape shape(x.sym_sizes());
    if (packed > 1 && !shape.empty()) {
        TORCH_SYM_CHECK((shape.back() % packed).sym_eq(0), "a row has ", shape.back(),
                        " values, but this dtype packs ", packed, " codes into each element");
        shape.back() = shape.back() / packed;
    }
    return empty(shape, x.options().dtype(dtype.value_or(at::kChar)));
}

// A scale for each 32 values of a row, in pairs.
Tensor mx_scales(const Tensor &x)
{
    Shape shape(x.sym_sizes());
    if (!shape.empty())
        shape.back() = blocks_in(shape.back(), 64);
    shape.emplace_back(2);
    return empty(shape, x.options().dtype(at::kFloat8_e8m0fnu));
}

// ---- GELU and softmax ----

Tensor gelu(const Tensor &self, const std::string &approximate)
{
    TORCH_CHECK(approximate == "none" || approximate == "tanh", "gelu: approximate is \"",
                approximate, "\", but must be \"none\" or \"tanh\"");
    Tensor out = elementwise_result(self);
    FOOTHILL_CALL(aclnnGeluV2, self, int64_t{approximate == "tanh"}, out);
    return out;
}

Tensor gelu_backward(const Tensor &grad, const Tensor &self, const std::string &approximate)
{
    Tensor out = elementwise_result(self);
    FOOTHILL_CALL(aclnnGeluBackwardV2, grad, self, approximate, out);
    return out;
}

Tensor softmax(const Tensor &self, int64_t dim)
{
    Tensor out = empty_like(self);
    FOOTHILL_CALL(aclnnSoftmax, self, dim, out);
    return out;
}

Tensor log_softmax(const Tensor &self, int64_t dim)
{
    Tensor out = empty_like(self);
    FOOTHILL_CALL(aclnnLogSoftmax, self, dim, out);
    return out;
}

Tensor softmax_backward(const Tensor &grad, const Tensor &output, int64_t dim)
{
    Tensor out = empty_like(output);
    FOOTHILL_CALL(aclnnSoftmaxBackward, grad, output, dim, out);
    return out;
}

Tensor log_softmax_backward(const Tensor &grad, const Tensor &output, int64_t dim)
{
    Tensor out = empty_like(output);
    FOOTHILL_CALL(aclnnLogSoftmaxBackward, grad, output, dim, out);
    return out;
}

// ---- Norms ----

Two rms_norm(const Tensor &x, const Tensor &gamma, double epsilon)
{
    Tensor y = empty_like(x);
    Tensor rstd = statistic(x, gamma.dim());
    FOOTHILL_CALL(aclnnRmsNorm, x, gamma, epsilon, y, rstd);
    return {y, rstd};
}

Two rms_norm_backward(const Tensor &dy, const Tensor &x, const Tensor &rstd, const Tensor &gamma)
{
    Tensor dx = empty_like(x);
    Tensor dgamma = empty_like(gamma, statistic_dtype(x));
    FOOTHILL_CALL(aclnnRmsNormGrad, dy, x, rstd, gamma, dx, dgamma);
    return {dx, dgamma};
}

Three add_rms_norm(const Tensor &x1, const Tensor &x2, const Tensor &gamma, double epsilon)
{
    Tensor y = empty_like(x1);
    Tensor rstd = statistic(x1, gamma.dim());
    Tensor sum = empty_like(x1);
    FOOTHILL_CALL(aclnnAddRmsNorm, x1, x2, gamma, epsilon, y, rstd, sum);
    return {y, rstd, sum};
}

Tensor add_rms_norm_(const Tensor &x1, const Tensor &x2, const Tensor &gamma, double epsilon)
{
    // So that autograd notices if it has saved either.
    x1.unsafeGetTensorImpl()->bump_version();
    x2.unsafeGetTensorImpl()->bump_version();
    Tensor rstd = statistic(x1, gamma.dim());
    FOOTHILL_CALL(aclnnInplaceAddRmsNorm, x1, x2, gamma, epsilon, rstd);
    return rstd;
}

Four add_rms_norm_cast(const Tensor &x1, const Tensor &x2, const Tensor &gamma, double epsilon)
{
    Tensor wide = empty_like(x1, at::kFloat);
    Tensor y = empty_like(x1);
    Tensor rstd = statistic(x1, gamma.dim());
    Tensor sum = empty_like(x1);
    FOOTHILL_CALL(aclnnAddRmsNormCast, x1, x2, gamma, epsilon, wide, y, rstd, sum);
    return {wide, y, rstd, sum};
}

Three layer_norm(const Tensor &input, at::IntArrayRef shape, const Optional &weight,
                 const Optional &bias, double eps)
{
    Tensor y = empty_like(input);
    Tensor mean = statistic(input, std::ssize(shape));
    Tensor rstd = empty_like(mean);
    FOOTHILL_CALL(aclnnLayerNorm, input, shape, weight, bias, eps, y, mean, rstd);
    return {y, mean, rstd};
}

Three layer_norm_backward(const Tensor &grad, const Tensor &input, at::IntArrayRef shape,
                          const Tensor &mean, const Tensor &rstd, const Optional &weight,
                          std::array<bool, 3> mask)
{
    auto column_sums = [&](bool wanted) {
        return wanted ? empty(c10::fromIntArrayRefSlow(shape),
                              input.options().dtype(statistic_dtype(input)))
                      : unused(input);
    };
    Tensor dx = mask[0] ? empty_like(input) : unused(input);
    Tensor dweight = column_sums(mask[1]);
    Tensor dbias = column_sums(mask[2]);
    FOOTHILL_CALL(aclnnLayerNormBackward, grad, input, shape, mean, rstd, weight, nullptr, mask, dx,
                  dweight, dbias);
    return {dx, dweight, dbias};
}

Four add_layer_norm(const Tensor &x1, const Tensor &x2, const Tensor &gamma, const Tensor &beta,
                    const Optional &bias, double epsilon)
{
    Tensor y = empty_like(x1, x1.scalar_type() == x2.scalar_type() ? x1.scalar_type() : at::kFloat);
    Tensor mean = statistic(x1, gamma.dim());
    Tensor rstd = empty_like(mean);
    Tensor sum = empty_like(y);
    FOOTHILL_CALL(aclnnAddLayerNorm, x1, x2, gamma, beta, bias, epsilon, true, y, mean, rstd, sum);
    return {y, mean, rstd, sum};
}

// ---- Norms that quantise ----

Tensor rms_norm_quant(const Tensor &x, const Tensor &gamma, const Tensor &scale,
                      const Optional &offset, const Optional &beta, double epsilon, Codes dtype)
{
    Tensor y = codes(x, dtype);
    FOOTHILL_CALL(aclnnRmsNormQuantV3, x, gamma, scale, offset, beta, epsilon, true, false, y,
                  unused(x));
    return y;
}

Two rms_norm_backward_quant(const Tensor &dy, const Tensor &x, const Tensor &rstd,
                            const Tensor &gamma, const Tensor &scale, const Optional &offset,
                            Codes dtype)
{
    Tensor dx = codes(x, dtype);
    Tensor dgamma = empty_like(gamma, at::kFloat);
    FOOTHILL_CALL(aclnnRmsNormGradQuant, dy, x, rstd, gamma, scale, offset, "static", true, dx,
                  dgamma);
    return {dx, dgamma};
}

Two add_rms_norm_quant(const Tensor &x1, const Tensor &x2, const Tensor &gamma, const Tensor &scale,
                       const Optional &offset, double epsilon, Codes dtype)
{
    Tensor y = codes(x1, dtype);
    Tensor sum = empty_like(x1);
    FOOTHILL_CALL(aclnnAddRmsNormQuant, x1, x2, gamma, scale, nullptr, offset, nullptr, -1, epsilon,
                  true, y, unused(x1), sum);
    return {y, sum};
}

Three add_rms_norm_dynamic_quant(const Tensor &x1, const Tensor &x2, const Tensor &gamma,
                                 const Optional &smooth, const Optional &beta, double epsilon,
                                 Codes dtype)
{
    Tensor y = codes(x1, dtype);
    Tensor scales = row_scales(x1, gamma.dim());
    Tensor sum = empty_like(x1);
    Tensor none = unused(x1);
    FOOTHILL_CALL(aclnnAddRmsNormDynamicQuantV2, x1, x2, gamma, smooth, nullptr, beta, epsilon,
                  nullptr, y, none, sum, scales, none);
    return {y, scales, sum};
}

Two add_layer_norm_quant(const Tensor &x1, const Tensor &x2, const Tensor &gamma,
                         const Tensor &beta, const Tensor &scale, const Optional &offset,
                         const Optional &bias, double epsilon, Codes dtype)
{
    Tensor y = codes(x1, dtype);
    Tensor sum = empty_like(x1);
    Tensor none = unused(x1);
    FOOTHILL_CALL(aclnnAddLayerNormQuant, x1, x2, gamma, beta, bias, scale, nullptr, offset,
                  nullptr, "static", epsilon, true, true, y, none, sum, none, none);
    return {y, sum};
}

Three add_layer_norm_dynamic_quant(const Tensor &x1, const Tensor &x2, const Tensor &gamma,
                                   const Tensor &beta, const Optional &smooth, const Optional &bias,
                                   double epsilon, Codes dtype)
{
    Tensor y = codes(x1, dtype);
    Tensor scales = row_scales(x1, gamma.dim());
    Tensor sum = empty_like(x1);
    Tensor none = unused(x1);
    FOOTHILL_CALL(aclnnAddLayerNormQuant, x1, x2, gamma, beta, bias, smooth, nullptr, nullptr,
                  nullptr, "dynamic", epsilon, true, true, y, none, sum, scales, none);
    return {y, scales, sum};
}

Two rms_norm_mx_quant(const Tensor &x, const Tensor &gamma, const Optional &beta, double epsilon,
                      Codes dtype, int64_t scale_alg, const std::string &round_mode)
{
    Tensor y = codes(x, dtype.value_or(at::kFloat8_e4m3fn));
    Tensor scales = mx_scales(x);
    FOOTHILL_CALL(aclnnRmsNormDynamicMxQuant, x, gamma, beta, epsilon, scale_alg, round_mode,
                  y.scalar_type(), false, y, scales, unused(x));
    return {y, scales};
}

Three add_rms_norm_mx_quant(const Tensor &x1, const Tensor &x2, const Tensor &gamma,
                            const Optional &beta, double epsilon, Codes dtype, int64_t scale_alg,
                            const std::string &round_mode)
{
    Tensor y = codes(x1, dtype.value_or(at::kFloat8_e4m3fn));
    Tensor scales = mx_scales(x1);
    Tensor sum = empty_like(x1);
    FOOTHILL_CALL(aclnnAddRmsNormDynamicMxQuant, x1, x2, gamma, beta, epsilon, scale_alg,
                  round_mode, y.scalar_type(), false, y, sum, scales, unused(x1));
    return {y, scales, sum};
}

// ---- Quantisation alone ----

Two dynamic_quant(const Tensor &x, const Optional &smooth, Codes dtype)
{
    Tensor y = codes(x, dtype);
    Tensor scales = row_scales(x, 1);
    FOOTHILL_CALL(aclnnDynamicQuant, x, smooth, y, scales);
    return {y, scales};
}

Two block_quant(const Tensor &x, int64_t rows, int64_t columns, double min_scale, Codes dtype)
{
    Shape shape(x.sym_sizes());
    if (x.dim() >= 2 && rows > 0 && columns > 0) {
        shape[x.dim() - 2] = blocks_in(x.sym_size(-2), rows);
        shape[x.dim() - 1] = blocks_in(x.sym_size(-1), columns);
    }
    Tensor y = empty_like(x, dtype.value_or(at::kChar));
    Tensor scales = empty(shape, x.options().dtype(at::kFloat));
    FOOTHILL_CALL(aclnnDynamicBlockQuant, x, min_scale, "rint", y.scalar_type(), rows, columns, y,
                  scales);
    return {y, scales};
}

// ---- Registration ----

template <class Visit> void for_each_kernel(Visit visit)
{
    visit("gelu", gelu);
    visit("gelu_backward", gelu_backward);
    visit("softmax", softmax);
    visit("log_softmax", log_softmax);
    visit("softmax_backward", softmax_backward);
    visit("log_softmax_backward", log_softmax_backward);
    visit("rms_norm", rms_norm);
    visit("rms_norm_backward", rms_norm_backward);
    visit("add_rms_norm", add_rms_norm);
    visit("add_rms_norm_", add_rms_norm_);
    visit("add_rms_norm_cast", add_rms_norm_cast);
    visit("layer_norm", layer_norm);
    visit("layer_norm_backward", layer_norm_backward);
    visit("add_layer_norm", add_layer_norm);
    visit("rms_norm_quant", rms_norm_quant);
    visit("rms_norm_backward_quant", rms_norm_backward_quant);
    visit("add_rms_norm_quant", add_rms_norm_quant);
    visit("add_rms_norm_dynamic_quant", add_rms_norm_dynamic_quant);
    visit("add_layer_norm_quant", add_layer_norm_quant);
    visit("add_layer_norm_dynamic_quant", add_layer_norm_dynamic_quant);
    visit("rms_norm_mx_quant", rms_norm_mx_quant);
    visit("add_rms_norm_mx_quant", add_rms_norm_mx_quant);
    visit("dynamic_quant", dynamic_quant);
    visit("block_quant", block_quant);
}

void register_kernels(torch::Library &m)
{
    for_each_kernel([&](const char *name, auto *kernel) { m.impl(name, kernel); });
}

bool is_tracked(const c10::IValue &value)
{
    if (!value.isTensor() || !value.toTensor().defined())
        return false;
    const Tensor &tensor = value.toTensor();
    return (at::GradMode::is_enabled() && tensor.requires_grad()) || tensor._fw_grad(0).defined();
}

// Autograd's kernel is in Python. A call that has no need of it saves half its fixed cost here.
void bypass_autograd(const c10::OperatorHandle &op, c10::DispatchKeySet keys,
                     torch::jit::Stack *stack)
{
    auto arguments = torch::jit::last(*stack, op.schema().arguments().size());
    if (std::any_of(arguments.begin(), arguments.end(), is_tracked)) {
        op.callBoxedForDispatchKey(c10::DispatchKey::Autograd, *stack);
    } else {
        at::AutoDispatchBelowAutograd below;
        op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
    }
}

void register_bypass(torch::Library &m)
{
    for_each_kernel([&](const char *name, auto *) {
        m.impl(name, torch::CppFunction::makeFromBoxedFunction<bypass_autograd>());
    });
}

} // namespace

TORCH_LIBRARY_IMPL(foothill, CPU, m) { register_kernels(m); }
TORCH_LIBRARY_IMPL(foothill, PrivateUse1, m) { register_kernels(m); }
TORCH_LIBRARY_IMPL(foothill, Meta, m) { register_kernels(m); }
TORCH_LIBRARY_IMPL(foothill, AutogradCPU, m) { register_bypass(m); }
TORCH_LIBRARY_IMPL(foothill, AutogradPrivateUse1, m) { register_bypass(m); }
