// Calls aclnn operators on PyTorch tensors, from sources that foothill.torch.OpBuilder compiles.
//
//     at::Tensor out = foothill::empty_like(x);
//     FOOTHILL_CALL(aclnnSilu, x, out);
//
// The arguments are those of phase one, without its last two. The tensors must be on one device:
//
// - "cpu": the operator runs on their own memory and on PyTorch's threads, and has finished when
//   the call returns.
// - "npu": it is queued on torch_npu's current stream.
// - "meta": nothing happens, so the same function can serve as the fake-tensor rule.
//
// A failure throws c10::Error with Foothill's message.
#ifndef FOOTHILL_TORCH_H
#define FOOTHILL_TORCH_H

#include <ATen/core/Tensor.h>
#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

#include "torch/call.h"
#include "torch/results.h"

#define FOOTHILL_CALL(name, ...) \
    ::foothill::detail::call(#name, name##GetWorkspaceSize, name, __VA_ARGS__)

namespace foothill
{

// A kernel for the Autograd key, under which asking for the operator's derivative is an error.
inline torch::CppFunction no_derivative()
{
    return torch::autograd::autogradNotImplementedFallback();
}

} // namespace foothill

#endif
