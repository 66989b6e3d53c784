// Tensors for results. Large ones on the CPU come from foothill_host_malloc.
#ifndef FOOTHILL_TORCH_RESULTS_H
#define FOOTHILL_TORCH_RESULTS_H

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/CPUAllocator.h>

#include "acl/acl.h"
#include "foothill/host.h"

namespace foothill
{
namespace detail
{

class HostAllocator final : public c10::Allocator
{
  public:
    c10::DataPtr allocate(size_t bytes) override
    {
        if (bytes < (1 << 20))
            return c10::GetCPUAllocator()->allocate(bytes);
        void *memory = foothill_host_malloc(bytes);
        TORCH_CHECK(memory, aclGetRecentErrMsg());
        return {memory, memory, foothill_host_free, at::kCPU};
    }

    void copy_data(void *to, const void *from, size_t bytes) const override
    {
        default_copy_data(to, from, bytes);
    }
};

// Never destroyed, since tensors may outlive static objects.
inline c10::Allocator *host_allocator()
{
    static auto *allocator = new HostAllocator;
    return allocator;
}

} // namespace detail

// A contiguous tensor with undefined contents.
inline at::Tensor empty(c10::SymIntArrayRef shape, const at::TensorOptions &options)
{
    if (!options.device().is_cpu())
        return at::empty_symint(shape, options);
    return at::detail::empty_generic(C10_AS_INTARRAYREF_SLOW(shape), detail::host_allocator(),
                                     c10::DispatchKeySet(c10::DispatchKey::CPU),
                                     options.dtype().toScalarType(), std::nullopt);
}

// A contiguous tensor with the shape and device of another, and by default its dtype.
inline at::Tensor empty_like(const at::Tensor &like, std::optional<at::ScalarType> dtype = {})
{
    return empty(like.sym_sizes(), like.options().dtype(dtype.value_or(like.scalar_type())));
}

// Like empty, with these strides.
inline at::Tensor empty_strided(c10::SymIntArrayRef shape, c10::SymIntArrayRef strides,
                                const at::TensorOptions &options)
{
    if (!options.device().is_cpu())
        return at::empty_strided_symint(shape, strides, options);
    return at::detail::empty_strided_generic(
        C10_AS_INTARRAYREF_SLOW(shape), C10_AS_INTARRAYREF_SLOW(strides), detail::host_allocator(),
        c10::DispatchKeySet(c10::DispatchKey::CPU), options.dtype().toScalarType());
}

} // namespace foothill

#endif
