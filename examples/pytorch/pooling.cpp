// An operator of your own, from three aclnn calls. pooling.py builds and runs it.
#include <foothill/torch.h>

#include "aclnnop/aclnn_cat.h"
#include "aclnnop/aclnn_leaky_relu.h"
#include "aclnnop/aclnn_mean.h"

// The mean of leaky_relu over the rows of all the matrices.
static at::Tensor pool_rows(at::TensorList matrices, const at::Scalar &slope)
{
    TORCH_CHECK(!matrices.empty(), "pool_rows needs a matrix");
    c10::SymInt rows = 0;
    for (const at::Tensor &matrix : matrices)
        rows += matrix.sym_size(0);
    c10::SymInt columns = matrices[0].sym_size(1);

    at::Tensor joined = foothill::empty({rows, columns}, matrices[0].options());
    at::Tensor mean = foothill::empty({columns}, joined.options());
    FOOTHILL_CALL(aclnnCat, matrices, 0, joined);
    FOOTHILL_CALL(aclnnLeakyRelu, joined, slope, joined);
    FOOTHILL_CALL(aclnnMean, joined, std::vector<int64_t>{0}, false, mean.scalar_type(), mean);
    return mean;
}

TORCH_LIBRARY(pooling, m)
{
    m.def("pool_rows(Tensor[] matrices, Scalar slope) -> Tensor");
    // One kernel for CPU, NPU and fake tensors.
    m.impl("pool_rows", c10::DispatchKey::CompositeExplicitAutograd, pool_rows);
    // Without this, PyTorch would only warn about the missing derivative.
    m.impl("pool_rows", c10::DispatchKey::Autograd, foothill::no_derivative());
}
