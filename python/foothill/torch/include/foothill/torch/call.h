// Both phases of one aclnn call. For foothill/torch.h alone.
#ifndef FOOTHILL_TORCH_CALL_H
#define FOOTHILL_TORCH_CALL_H

#include "descriptors.h"
#include "devices.h"
#include "results.h"

namespace foothill::detail
{

// Finds the one device of a call's tensors.
class DeviceFinder
{
  public:
    explicit DeviceFinder(const char *name) : name_(name) {}

    template <class T> void visit(const T &argument)
    {
        if constexpr (std::is_same_v<T, at::Tensor>) {
            visit_tensor(argument);
        } else if constexpr (std::is_convertible_v<const T &, at::TensorList>) {
            for (const at::Tensor &tensor : at::TensorList(argument))
                visit_tensor(tensor);
        }
    }

    template <class T> void visit(const std::optional<T> &argument)
    {
        if (argument)
            visit(*argument);
    }

    at::Device device() const
    {
        TORCH_CHECK(device_.has_value(), name_, ": no argument is a tensor");
        return *device_;
    }

  private:
    void visit_tensor(const at::Tensor &tensor)
    {
        if (!tensor.defined())
            return;
        at::Device device = tensor.device();
        TORCH_CHECK(device.is_cpu() || device.is_meta() || device.is_privateuseone(), name_,
                    ": a tensor is on ", device, ", but must be on the CPU or an NPU");
        TORCH_CHECK(device == device_.value_or(device), name_, ": the tensors are on ",
                    device_.value_or(device), " and on ", device, ", but must be on one device");
        if (device.is_privateuseone())
            check_npu_format(name_, tensor);
        device_ = device;
    }

    const char *name_;
    std::optional<at::Device> device_;
};

using PhaseTwo = aclnnStatus(void *, uint64_t, aclOpExecutor *, aclrtStream);

// torch_npu's allocator reuses a block in stream order, so the workspace may be freed at once.
inline void launch(PhaseTwo *phase_two, aclOpExecutor *executor, uint64_t workspace_size,
                   at::Device device, const OnDevice &scope)
{
    at::Tensor workspace;
    aclrtStream stream = nullptr;
    try {
        if (workspace_size > 0)
            workspace = empty({static_cast<int64_t>(workspace_size)},
                              at::TensorOptions(device).dtype(at::kByte));
        stream = scope.stream();
    } catch (...) {
        aclDestroyAclOpExecutor(executor);
        throw;
    }
    void *address = workspace.defined() ? workspace.data_ptr() : nullptr;
    TORCH_CHECK(phase_two(address, workspace_size, executor, stream) == ACLNN_SUCCESS,
                aclGetRecentErrMsg());
}

template <class PhaseOne, class... Arguments>
void call(const char *name, PhaseOne *phase_one, PhaseTwo *phase_two, const Arguments &...arguments)
{
    DeviceFinder finder(name);
    (finder.visit(arguments), ...);
    at::Device device = finder.device();
    if (device.is_meta())
        return;

    OnDevice scope(device);
    Descriptors describe;
    uint64_t workspace_size = 0;
    aclOpExecutor *executor = nullptr;
    aclnnStatus status = phase_one(describe(arguments)..., &workspace_size, &executor);
    TORCH_CHECK(status == ACLNN_SUCCESS, aclGetRecentErrMsg());
    launch(phase_two, executor, workspace_size, device, scope);
}

} // namespace foothill::detail

#endif
