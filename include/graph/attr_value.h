/* The values of attributes, and how they pass to the engine. */
#ifndef FOOTHILL_GRAPH_ATTR_VALUE_H
#define FOOTHILL_GRAPH_ATTR_VALUE_H

#include <type_traits>

#include "tensor.h"

namespace ge
{

/* A kind that declarations may name, and no operator here takes. It holds nothing. */
class NamedAttrs
{
};

namespace detail
{

typedef std::vector<char> Bytes;

inline void Append(Bytes &bytes, const void *data, size_t size)
{
    bytes.insert(bytes.end(), static_cast<const char *>(data),
                 static_cast<const char *>(data) + size);
}

/* Each codec has a kind, appends one value, and takes one from the front of the data. */
template <class T, class = void> struct Codec;

template <class T, class Stored, foothill_kind Kind> struct NumberCodec {
    static const foothill_kind kind = Kind;

    static void Put(Bytes &bytes, T value)
    {
        Stored stored = static_cast<Stored>(value);
        Append(bytes, &stored, sizeof stored);
    }

    static T Take(const char *&data)
    {
        Stored stored;
        std::memcpy(&stored, data, sizeof stored);
        data += sizeof stored;
        return static_cast<T>(stored);
    }
};

template <class T>
struct Codec<T, typename std::enable_if<std::is_integral<T>::value || std::is_enum<T>::value>::type>
    : NumberCodec<T, int64_t, FOOTHILL_INT> {};
template <> struct Codec<bool> : NumberCodec<bool, int64_t, FOOTHILL_BOOL> {};
template <> struct Codec<DataType> : NumberCodec<DataType, int64_t, FOOTHILL_TYPE> {};
template <> struct Codec<float> : NumberCodec<float, float, FOOTHILL_FLOAT> {};
template <> struct Codec<double> : NumberCodec<double, float, FOOTHILL_FLOAT> {};

template <class T>
struct Codec<T, typename std::enable_if<std::is_convertible<T, Text>::value>::type> {
    static const foothill_kind kind = FOOTHILL_STRING;

    static void Put(Bytes &bytes, Text text)
    {
        Append(bytes, text.chars, std::strlen(text.chars) + 1);
    }

    static const char *Take(const char *&data)
    {
        const char *text = data;
        data += std::strlen(text) + 1;
        return text;
    }
};

template <> struct Codec<Tensor> {
    static const foothill_kind kind = FOOTHILL_TENSOR;

    static size_t Padded(size_t size) { return (size + 15) / 16 * 16; }

    static void Put(Bytes &bytes, const Tensor &tensor)
    {
        const foothill_tensor_head head = {tensor.GetTensorDesc().Raw(), tensor.GetSize()};
        bytes.reserve(bytes.size() + sizeof head + Padded(tensor.GetSize()));
        Append(bytes, &head, sizeof head);
        Append(bytes, tensor.GetData(), tensor.GetSize());
        bytes.resize(Padded(bytes.size()));
    }

    static Tensor Take(const char *&data)
    {
        const foothill_tensor_head *head = reinterpret_cast<const foothill_tensor_head *>(data);
        TensorDesc desc;
        desc.Raw() = head->desc;
        data += sizeof *head + Padded(head->bytes);
        return Tensor(desc, reinterpret_cast<const uint8_t *>(head + 1), head->bytes);
    }
};

template <> struct Codec<NamedAttrs> {
    static const foothill_kind kind = FOOTHILL_NOTHING;
    static void Put(Bytes &, const NamedAttrs &) {}
    static NamedAttrs Take(const char *&) { return NamedAttrs(); }
};

struct Encoded {
    foothill_kind kind;
    bool is_list;
    size_t count;
    Bytes bytes;
};

template <class T> Encoded Encode(const T &value)
{
    Encoded encoded = {Codec<T>::kind, false, 1, {}};
    Codec<T>::Put(encoded.bytes, value);
    return encoded;
}

template <class T> Encoded Encode(const std::vector<T> &values)
{
    Encoded encoded = {Codec<T>::kind, true, values.size(), {}};
    for (const auto &value : values)
        Codec<T>::Put(encoded.bytes, value);
    return encoded;
}

inline Encoded Encode(const std::vector<std::vector<int64_t>> &lists)
{
    Encoded encoded = {FOOTHILL_INT_LISTS, true, lists.size(), {}};
    for (const std::vector<int64_t> &list : lists)
        Codec<size_t>::Put(encoded.bytes, list.size());
    for (const std::vector<int64_t> &list : lists)
        Append(encoded.bytes, list.data(), list.size() * sizeof(int64_t));
    return encoded;
}

template <class T> bool Decode(const foothill_attribute &from, T &value)
{
    const char *data = static_cast<const char *>(from.data);
    if (from.kind != Codec<T>::kind || from.is_list)
        return false;
    value = Codec<T>::Take(data);
    return true;
}

template <class T> bool Decode(const foothill_attribute &from, std::vector<T> &values)
{
    const char *data = static_cast<const char *>(from.data);
    if (from.kind != Codec<T>::kind || !from.is_list)
        return false;
    values.clear();
    for (int64_t i = 0; i < from.count; i++)
        values.push_back(Codec<T>::Take(data));
    return true;
}

inline bool Decode(const foothill_attribute &from, std::vector<std::vector<int64_t>> &lists)
{
    if (from.kind != FOOTHILL_INT_LISTS)
        return false;
    const int64_t *lengths = static_cast<const int64_t *>(from.data);
    const int64_t *next = lengths + from.count;
    lists.clear();
    for (int64_t i = 0; i < from.count; next += lengths[i++])
        lists.emplace_back(next, next + lengths[i]);
    return true;
}

} // namespace detail
} // namespace ge

#endif
