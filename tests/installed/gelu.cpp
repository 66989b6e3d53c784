// A C++ client, with the qualified enumerators and the deleter type that real ones use.
#include <cstdio>
#include <memory>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_gelu.h"

namespace
{

using Tensor = std::unique_ptr<aclTensor, aclError (*)(const aclTensor *)>;

bool gelu_in_place(std::vector<float> &values, void *data, aclrtStream stream)
{
    const int64_t count = static_cast<int64_t>(values.size()), stride = 1;
    const size_t bytes = values.size() * sizeof(float);
    const Tensor tensor(aclCreateTensor(&count, 1, aclDataType::ACL_FLOAT, &stride, 0,
                                        aclFormat::ACL_FORMAT_ND, &count, 1, data),
                        aclDestroyTensor);
    uint64_t size = 0;
    aclOpExecutor *executor = nullptr;
    return !aclrtMemcpy(data, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE) &&
           !aclnnGeluGetWorkspaceSize(tensor.get(), tensor.get(), &size, &executor) &&
           !aclnnGelu(nullptr, size, executor, stream) && !aclrtSynchronizeStream(stream) &&
           !aclrtMemcpy(values.data(), bytes, data, bytes, ACL_MEMCPY_DEVICE_TO_HOST);
}

} // namespace

int main()
{
    std::vector<float> values{1, -1};
    aclrtStream stream = nullptr;
    void *data = nullptr;
    if (aclInit(nullptr) || aclrtSetDevice(0) || aclrtCreateStream(&stream) ||
        aclrtMalloc(&data, values.size() * sizeof(float), ACL_MEM_MALLOC_HUGE_FIRST) ||
        !gelu_in_place(values, data, stream))
        return 1;
    std::printf("%.4f %.4f\n", values[0], values[1]);
    return aclrtFree(data) || aclrtDestroyStream(stream) || aclrtResetDevice(0) || aclFinalize();
}
