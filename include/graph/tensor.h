/* Shapes, descriptions and tensors. Copies of a Shape or a Tensor share one object. */
#ifndef FOOTHILL_GRAPH_TENSOR_H
#define FOOTHILL_GRAPH_TENSOR_H

#include <algorithm>

#include "ascend_string.h"
#include "foothill_graph.h"
#include "ge_error_codes.h"

namespace ge
{

class Shape
{
  public:
    Shape() : Shape(std::vector<int64_t>()) {}
    explicit Shape(const std::vector<int64_t> &dims)
        : dims_(std::make_shared<std::vector<int64_t>>(dims))
    {
    }

    /* 0 for an unknown rank. */
    size_t GetDimNum() const { return *dims_ == UNKNOWN_RANK ? 0 : dims_->size(); }
    int64_t GetDim(size_t index) const { return index < dims_->size() ? (*dims_)[index] : 0; }
    std::vector<int64_t> GetDims() const { return *dims_; }

    graphStatus SetDim(size_t index, int64_t extent)
    {
        if (index >= dims_->size())
            return GRAPH_FAILED;
        (*dims_)[index] = extent;
        return GRAPH_SUCCESS;
    }

    /* -1 if anything is unknown. 0 on overflow, and also for a scalar, which has one element. */
    int64_t GetShapeSize() const
    {
        if (std::any_of(dims_->begin(), dims_->end(), [](int64_t extent) { return extent < 0; }))
            return -1;
        int64_t count = dims_->empty() ? 0 : 1;
        for (int64_t extent : *dims_)
            if (__builtin_mul_overflow(count, extent, &count))
                return 0;
        return count;
    }

  private:
    std::shared_ptr<std::vector<int64_t>> dims_;
};

class TensorDesc
{
  public:
    typedef std::vector<std::pair<int64_t, int64_t>> Ranges;

    TensorDesc() : raw_() { raw_.format = raw_.origin_format = FORMAT_ND; }
    explicit TensorDesc(const Shape &shape, Format format = FORMAT_ND, DataType type = DT_FLOAT)
        : TensorDesc()
    {
        Update(shape, format, type);
    }

    void Update(const Shape &shape, Format format = FORMAT_ND, DataType type = DT_FLOAT)
    {
        SetShape(shape);
        SetFormat(format);
        SetDataType(type);
    }

    Shape GetShape() const { return Read(raw_.shape); }
    Shape GetOriginShape() const { return Read(raw_.origin_shape); }
    Format GetFormat() const { return static_cast<Format>(raw_.format); }
    Format GetOriginFormat() const { return static_cast<Format>(raw_.origin_format); }
    DataType GetDataType() const { return static_cast<DataType>(raw_.type); }
    int64_t GetSize() const { return raw_.size; }
    int64_t GetRealDimCnt() const { return raw_.real_dim_count; }
    Placement GetPlacement() const { return static_cast<Placement>(raw_.placement); }
    std::string GetName() const { return raw_.name; }

    graphStatus GetName(AscendString &name) const
    {
        name = raw_.name;
        return GRAPH_SUCCESS;
    }

    void SetShape(const Shape &shape)
    {
        Write(raw_.shape, shape);
        raw_.has_shape = true;
    }

    void SetDataType(DataType type)
    {
        raw_.type = type;
        raw_.has_type = true;
    }

    void SetOriginShape(const Shape &shape) { Write(raw_.origin_shape, shape); }
    void SetFormat(Format format) { raw_.format = format; }
    void SetOriginFormat(Format format) { raw_.origin_format = format; }
    void SetSize(int64_t size) { raw_.size = size; }
    void SetRealDimCnt(int64_t count) { raw_.real_dim_count = count; }
    void SetPlacement(Placement placement) { raw_.placement = placement; }

    void SetName(detail::Text name)
    {
        size_t length = std::min(std::strlen(name.chars), sizeof raw_.name - 1);
        *std::copy_n(name.chars, length, raw_.name) = '\0';
    }

    graphStatus SetUnknownDimNumShape()
    {
        SetShape(Shape(UNKNOWN_RANK));
        return GRAPH_SUCCESS;
    }

    graphStatus SetShapeRange(const Ranges &ranges)
    {
        if (ranges.size() > FOOTHILL_MAX_DIMS)
            return GRAPH_FAILED;
        raw_.range_count = static_cast<int64_t>(ranges.size());
        for (size_t dim = 0; dim < ranges.size(); dim++) {
            raw_.ranges[dim][0] = ranges[dim].first;
            raw_.ranges[dim][1] = ranges[dim].second;
        }
        return GRAPH_SUCCESS;
    }

    graphStatus GetShapeRange(Ranges &ranges) const
    {
        ranges.clear();
        for (int64_t dim = 0; dim < raw_.range_count; dim++)
            ranges.emplace_back(raw_.ranges[dim][0], raw_.ranges[dim][1]);
        return GRAPH_SUCCESS;
    }

    /* Foothill's own. */
    foothill_desc &Raw() { return raw_; }
    const foothill_desc &Raw() const { return raw_; }

  private:
    static Shape Read(const foothill_shape &shape)
    {
        int64_t kept = std::min<int64_t>(shape.rank, FOOTHILL_MAX_DIMS);
        return Shape(std::vector<int64_t>(shape.dims, shape.dims + kept));
    }

    static void Write(foothill_shape &to, const Shape &shape)
    {
        const std::vector<int64_t> dims = shape.GetDims();
        to.rank = static_cast<int64_t>(dims.size());
        std::copy_n(dims.begin(), std::min<size_t>(dims.size(), FOOTHILL_MAX_DIMS), to.dims);
    }

    foothill_desc raw_;
};

class Tensor
{
  public:
    typedef std::function<void(uint8_t *)> DeleteFunc;

    Tensor() : Tensor(TensorDesc()) {}
    explicit Tensor(const TensorDesc &desc) : shared_(new Contents{desc, nullptr, 0, 0}) {}
    Tensor(const TensorDesc &desc, const std::vector<uint8_t> &data) : Tensor(desc)
    {
        SetData(data);
    }
    Tensor(const TensorDesc &desc, const uint8_t *data, size_t size) : Tensor(desc)
    {
        SetData(data, size);
    }

    TensorDesc GetTensorDesc() const { return shared_->desc; }
    size_t GetSize() const { return shared_->size; }
    /* Never null, even without bytes. */
    uint8_t *GetData() { return shared_->data ? shared_->data.get() : &shared_->nothing; }
    const uint8_t *GetData() const { return const_cast<Tensor *>(this)->GetData(); }
    Tensor Clone() const { return Tensor(shared_->desc, GetData(), GetSize()); }

    graphStatus SetTensorDesc(const TensorDesc &desc)
    {
        shared_->desc = desc;
        return GRAPH_SUCCESS;
    }

    /* Takes over the memory. */
    graphStatus SetData(uint8_t *data, size_t size, const DeleteFunc &deleter)
    {
        if (!deleter || (!data && size > 0))
            return GRAPH_FAILED;
        shared_->data = std::unique_ptr<uint8_t[], DeleteFunc>(data, deleter);
        shared_->size = size;
        return GRAPH_SUCCESS;
    }

    /* The others copy. */
    graphStatus SetData(const uint8_t *data, size_t size)
    {
        if (!data && size > 0)
            return GRAPH_FAILED;
        uint8_t *copy = size > 0 ? new uint8_t[size] : nullptr;
        std::copy_n(data, size, copy);
        return SetData(copy, size, std::default_delete<uint8_t[]>());
    }

    graphStatus SetData(const std::vector<uint8_t> &data)
    {
        return SetData(data.data(), data.size());
    }

    graphStatus SetData(detail::Text text)
    {
        return SetData(reinterpret_cast<const uint8_t *>(text.chars), std::strlen(text.chars) + 1);
    }

    graphStatus SetData(const std::vector<std::string> &texts) { return SetTexts(texts); }
    graphStatus SetData(const std::vector<AscendString> &texts) { return SetTexts(texts); }

    std::unique_ptr<uint8_t[], DeleteFunc> ResetData()
    {
        shared_->size = 0;
        return std::move(shared_->data);
    }

    /* Whether it has the bytes that a known shape needs. */
    graphStatus IsValid() const
    {
        const Shape shape = shared_->desc.GetShape();
        int64_t count = shape.GetDims().empty() ? 1 : shape.GetShapeSize();
        int64_t needed = GetSizeInBytes(count, shared_->desc.GetDataType());
        return needed < 0 || static_cast<size_t>(needed) == GetSize() ? GRAPH_SUCCESS
                                                                      : GRAPH_FAILED;
    }

  private:
    struct Contents {
        TensorDesc desc;
        std::unique_ptr<uint8_t[], DeleteFunc> data;
        size_t size;
        uint8_t nothing;
    };

    template <class String> graphStatus SetTexts(const std::vector<String> &texts)
    {
        std::vector<uint8_t> bytes;
        for (const detail::Text text : texts)
            bytes.insert(bytes.end(), text.chars, text.chars + std::strlen(text.chars) + 1);
        return SetData(bytes);
    }

    std::shared_ptr<Contents> shared_;
};

} // namespace ge

#endif
