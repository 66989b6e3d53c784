// Turns PyTorch's values into the arguments of phase one. For foothill/torch.h alone.
#ifndef FOOTHILL_TORCH_DESCRIPTORS_H
#define FOOTHILL_TORCH_DESCRIPTORS_H

#include <ATen/core/Tensor.h>

#include <array>
#include <type_traits>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

namespace foothill::detail
{

inline aclDataType acl_dtype(at::ScalarType dtype)
{
    switch (dtype) {
    case at::kBool: return ACL_BOOL;
    case at::kByte: return ACL_UINT8;
    case at::kUInt16: return ACL_UINT16;
    case at::kUInt32: return ACL_UINT32;
    case at::kUInt64: return ACL_UINT64;
    case at::kChar: return ACL_INT8;
    case at::kShort: return ACL_INT16;
    case at::kInt: return ACL_INT32;
    case at::kLong: return ACL_INT64;
    case at::kHalf: return ACL_FLOAT16;
    case at::kBFloat16: return ACL_BF16;
    case at::kFloat: return ACL_FLOAT;
    case at::kDouble: return ACL_DOUBLE;
    case at::kComplexHalf: return ACL_COMPLEX32;
    case at::kComplexFloat: return ACL_COMPLEX64;
    case at::kComplexDouble: return ACL_COMPLEX128;
    case at::kFloat8_e4m3fn: return ACL_FLOAT8_E4M3FN;
    case at::kFloat8_e5m2: return ACL_FLOAT8_E5M2;
    case at::kFloat8_e8m0fnu: return ACL_FLOAT8_E8M0;
    case at::kFloat4_e2m1fn_x2: return ACL_FLOAT4_E2M1;
    default: TORCH_CHECK(false, "aclnn has no dtype for PyTorch's ", dtype);
    }
}

// Owns the descriptors that it makes.
class Descriptors
{
  public:
    Descriptors() = default;
    Descriptors(const Descriptors &) = delete;
    Descriptors &operator=(const Descriptors &) = delete;

    ~Descriptors()
    {
        for (const Owned &it : owned_)
            it.destroy(it.handle);
    }

    aclTensor *operator()(const at::Tensor &tensor)
    {
        if (!tensor.defined())
            return nullptr;
        // Such a tensor's memory does not hold its values.
        TORCH_CHECK(!tensor.is_conj() && !tensor.is_neg(),
                    "a tensor is a lazy conjugate or negation; resolve it first");
        at::DimVector shape(tensor.sizes());
        at::DimVector strides(tensor.strides());
        if (tensor.scalar_type() == at::kFloat4_e2m1fn_x2)
            count_in_codes(shape, strides);
        return own<aclDestroyTensor>(
            aclCreateTensor(shape.data(), shape.size(), acl_dtype(tensor.scalar_type()),
                            strides.data(), 0, ACL_FORMAT_ND, nullptr, 0, tensor.data_ptr()));
    }

    aclTensorList *operator()(at::TensorList tensors)
    {
        size_t first = owned_.size();
        c10::SmallVector<const aclTensor *, 8> members;
        for (const at::Tensor &tensor : tensors)
            members.push_back((*this)(tensor));
        aclTensorList *list = aclCreateTensorList(members.data(), members.size());
        if (list)
            owned_.resize(first); // the list has taken over its members
        return own<aclDestroyTensorList>(list);
    }

    aclScalar *operator()(const at::Scalar &scalar)
    {
        if (scalar.isBoolean())
            return scalar_of(scalar.toBool(), ACL_BOOL);
        if (scalar.isIntegral(false))
            return scalar_of(scalar.toLong(), ACL_INT64);
        if (scalar.isComplex())
            return scalar_of(scalar.toComplexDouble(), ACL_COMPLEX128);
        return scalar_of(scalar.toDouble(), ACL_DOUBLE);
    }

    aclIntArray *operator()(at::IntArrayRef values)
    {
        return own<aclDestroyIntArray>(aclCreateIntArray(values.data(), values.size()));
    }

    template <size_t N> aclBoolArray *operator()(const std::array<bool, N> &values)
    {
        return own<aclDestroyBoolArray>(aclCreateBoolArray(values.data(), N));
    }

    template <class T> auto operator()(const std::optional<T> &value)
    {
        return value ? (*this)(*value) : nullptr;
    }

    aclDataType operator()(at::ScalarType dtype) { return acl_dtype(dtype); }
    const char *operator()(const std::string &text) { return text.c_str(); }

    // Numbers, C strings, nullptr, and descriptors that the caller has made.
    template <class T, class = std::enable_if_t<std::is_scalar_v<T>>> T operator()(T value)
    {
        return value;
    }

  private:
    struct Owned {
        void *handle;
        void (*destroy)(void *handle);
    };

    template <auto destroy, class T> T *own(T *handle)
    {
        TORCH_CHECK(handle, aclGetRecentErrMsg());
        owned_.push_back({handle, [](void *it) { destroy(static_cast<T *>(it)); }});
        return handle;
    }

    template <class T> aclScalar *scalar_of(T value, aclDataType dtype)
    {
        return own<aclDestroyScalar>(aclCreateScalar(&value, dtype));
    }

    // PyTorch counts a tensor of four-bit codes in pairs, and aclnn counts the codes.
    static void count_in_codes(at::DimVector &shape, at::DimVector &strides)
    {
        TORCH_CHECK(!shape.empty() && (strides.back() == 1 || shape.back() <= 1),
                    "the last dimension of a float4 tensor must be contiguous");
        for (int64_t &stride : strides)
            stride *= 2;
        shape.back() *= 2;
        strides.back() = 1;
    }

    c10::SmallVector<Owned, 16> owned_;
};

} // namespace foothill::detail

#endif
