// Where a call runs: on PyTorch's threads, or on torch_npu's stream. For foothill/torch.h alone.
#ifndef FOOTHILL_TORCH_DEVICES_H
#define FOOTHILL_TORCH_DEVICES_H

#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>
#include <dlfcn.h>
#include <torch/csrc/stable/c/shim.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "acl/acl.h"
#include "foothill/host.h"

namespace foothill::detail
{

// ---- The CPU ----

// Whether the kernel has marked this process as forked with no exec since.
inline bool read_forked_flag()
{
    constexpr unsigned PF_FORKNOEXEC = 0x40;
    std::array<char, 512> line{};
    if (FILE *file = std::fopen("/proc/self/stat", "re")) {
        line[std::fread(line.data(), 1, line.size() - 1, file)] = '\0';
        std::fclose(file);
    }
    const char *field = std::strrchr(line.data(), ')'); // ends the second of them
    for (int number = 2; field && number < 9; number++)
        field = std::strchr(field + 1, ' ');
    return field && std::strtoul(field, nullptr, 10) & PF_FORKNOEXEC;
}

inline const pid_t loading_process = getpid();

inline bool is_forked()
{
    static const bool forked = read_forked_flag();
    return forked || getpid() != loading_process;
}

// Through the C interface, because at::parallel_for is serial unless the caller has OpenMP too.
inline void run_on_torch_threads(void *, int count, void (*member)(void *, int), void *job)
{
    struct Work {
        void (*member)(void *, int);
        void *job;
    } work{member, job};
    auto run = [](int64_t begin, int64_t end, void *context) {
        for (const Work &it = *static_cast<Work *>(context); begin < end; begin++)
            it.member(it.job, static_cast<int>(begin));
    };
    if (torch_parallel_for(0, count, 1, run, &work) != AOTI_TORCH_SUCCESS)
        run(0, count, &work);
}

inline void begin_on_host()
{
    uint32_t threads = 1;
    torch_get_num_threads(&threads);
    foothill_team team{static_cast<int>(threads), run_on_torch_threads, nullptr};
    // After a fork, GNU OpenMP waits for ever for the threads that the parent had.
    bool lends = threads == 1 || !is_forked();
    TORCH_CHECK(foothill_host_begin(lends ? &team : nullptr) == ACL_SUCCESS, aclGetRecentErrMsg());
}

// ---- torch_npu, which is found at run time, so that one library serves with and without it ----

template <class Function> Function *torch_npu_function(const char *symbol)
{
    void *library = dlopen("libtorch_npu.so", RTLD_LAZY | RTLD_NOLOAD);
    TORCH_CHECK(library, "Foothill's operators take tensors of the CPU and of torch_npu, but this "
                         "device belongs to another back end");
    void *function = dlsym(library, symbol);
    TORCH_CHECK(function, "this version of torch_npu has no ", symbol);
    return reinterpret_cast<Function *>(function);
}

// Asking for the stream empties torch_npu's task queue, so a launch follows all its earlier work.
inline aclrtStream current_npu_stream(c10::DeviceIndex device)
{
    static auto *get =
        torch_npu_function<int32_t(int32_t, void **)>("aoti_torch_get_current_npu_stream");
    void *stream = nullptr;
    TORCH_CHECK(get(device, &stream) == AOTI_TORCH_SUCCESS && stream,
                "torch_npu gave no stream; one of its earlier operators may have failed");
    return stream;
}

// A private format's bytes do not follow the tensor's strides.
inline void check_npu_format(const char *name, const at::Tensor &tensor)
{
    static auto *format_of = torch_npu_function<int64_t(const at::Tensor &)>(
        "_ZN6at_npu6native14get_npu_formatERKN2at6TensorE"); // at_npu::native::get_npu_format
    switch (int64_t format = format_of(tensor)) {
    case ACL_FORMAT_ND:
    case ACL_FORMAT_NCL:
    case ACL_FORMAT_NCHW:
    case ACL_FORMAT_NHWC:
    case ACL_FORMAT_NCDHW:
    case ACL_FORMAT_NDHWC: return;
    default: TORCH_CHECK(false, name, ": a tensor is in torch_npu's private format ", format);
    }
}

// ---- Either ----

// While it lives, this thread's aclnn calls are for the device.
class OnDevice
{
  public:
    explicit OnDevice(at::Device device) : device_(device)
    {
        if (device.is_cpu())
            begin_on_host();
        else
            guard_.reset_device(device);
    }

    OnDevice(const OnDevice &) = delete;
    OnDevice &operator=(const OnDevice &) = delete;

    ~OnDevice()
    {
        if (device_.is_cpu())
            foothill_host_end();
    }

    aclrtStream stream() const
    {
        return device_.is_cpu() ? nullptr : current_npu_stream(device_.index());
    }

  private:
    at::Device device_;
    c10::OptionalDeviceGuard guard_;
};

} // namespace foothill::detail

#endif
