/* What the graph examples share: host tensors, a session, and checks that log what is wrong. */
#ifndef GRAPH_EXAMPLE_H
#define GRAPH_EXAMPLE_H

#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "array_ops.h"
#include "ge/ge_api.h"
#include "graph/graph.h"

typedef std::vector<int64_t> Dims;

enum { EXIT_FAILED = 255 };

inline bool Error(const std::string &text)
{
    std::fprintf(stderr, "[ERROR] %s\n", text.c_str());
    return false;
}

inline bool Succeeded(ge::Status status, const char *call)
{
    return status == ge::SUCCESS ||
           Error(std::string(call) + " failed: " + ge::GEGetErrorMsgV2().GetString());
}

/* ---- Tensors on the host ---- */

struct Values {
    ge::DataType type;
    Dims dims;
    std::vector<double> numbers;
};

inline size_t CountOf(const Dims &dims)
{
    size_t count = 1;
    for (int64_t extent : dims)
        count *= static_cast<size_t>(extent);
    return count;
}

/* Of the numbers that a half holds exactly, apart from its subnormal ones. */
inline uint16_t HalfBits(float value)
{
    uint32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    uint32_t exponent = bits >> 23 & 0xFF;
    exponent = exponent == 0 ? 0 : exponent == 0xFF ? 0x1F : exponent - 127 + 15;
    return static_cast<uint16_t>((bits >> 16 & 0x8000) | exponent << 10 | (bits >> 13 & 0x3FF));
}

inline double HalfValue(uint16_t bits)
{
    int exponent = bits >> 10 & 0x1F;
    int fraction = bits & 0x3FF;
    double value =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 0x1F)
        value = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -value : value;
}

template <class T> void Put(uint8_t *to, T value) { std::memcpy(to, &value, sizeof value); }

template <class T> T Get(const uint8_t *from)
{
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

inline void Store(ge::DataType type, uint8_t *to, double number)
{
    uint8_t single[sizeof(float)];
    Put(single, static_cast<float>(number));
    switch (type) {
    case ge::DT_FLOAT16: return Put(to, HalfBits(Get<float>(single)));
    case ge::DT_BF16: return Put(to, static_cast<uint16_t>(Get<uint32_t>(single) >> 16));
    case ge::DT_INT8: return Put(to, static_cast<int8_t>(number));
    case ge::DT_UINT8: return Put(to, static_cast<uint8_t>(number));
    case ge::DT_INT32: return Put(to, static_cast<int32_t>(number));
    case ge::DT_INT64: return Put(to, static_cast<int64_t>(number));
    default: return Put(to, Get<float>(single));
    }
}

inline double Load(ge::DataType type, const uint8_t *from)
{
    uint8_t single[sizeof(float)];
    switch (type) {
    case ge::DT_FLOAT16: return HalfValue(Get<uint16_t>(from));
    case ge::DT_BF16: Put(single, uint32_t{Get<uint16_t>(from)} << 16); return Get<float>(single);
    case ge::DT_INT8: return Get<int8_t>(from);
    case ge::DT_UINT8: return *from;
    case ge::DT_INT32: return Get<int32_t>(from);
    case ge::DT_INT64: return static_cast<double>(Get<int64_t>(from));
    default: return Get<float>(from);
    }
}

inline ge::TensorDesc DescOf(ge::DataType type, const Dims &dims)
{
    return ge::TensorDesc(ge::Shape(dims), ge::FORMAT_ND, type);
}

inline ge::Tensor TensorOf(const Values &values)
{
    const size_t size = static_cast<size_t>(ge::GetSizeByDataType(values.type));
    std::vector<uint8_t> bytes(values.numbers.size() * size);
    for (size_t i = 0; i < values.numbers.size(); i++)
        Store(values.type, &bytes[i * size], values.numbers[i]);
    return ge::Tensor(DescOf(values.type, values.dims), bytes);
}

/* ---- Checks ---- */

inline bool CheckOutput(const ge::Tensor &found, const Values &expected, double tolerance)
{
    const ge::TensorDesc desc = found.GetTensorDesc();
    const size_t size = static_cast<size_t>(ge::GetSizeByDataType(expected.type));
    if (desc.GetShape().GetDims() != expected.dims)
        return Error("an output has the wrong shape");
    if (desc.GetDataType() != expected.type)
        return Error("an output has dtype " + std::to_string(desc.GetDataType()));
    if (found.GetSize() != CountOf(expected.dims) * size || (found.GetSize() && !found.GetData()))
        return Error("an output has " + std::to_string(found.GetSize()) + " bytes, or no data");
    for (size_t i = 0; i < CountOf(expected.dims); i++) {
        const double value = Load(expected.type, found.GetData() + i * size);
        const double wanted = expected.numbers.at(i);
        bool same = value == wanted || (std::isnan(value) && std::isnan(wanted));
        if (!same && !(std::fabs(value - wanted) <= tolerance))
            return Error("element " + std::to_string(i) + " is " + std::to_string(value) +
                         ", but should be " + std::to_string(wanted));
    }
    return true;
}

inline bool CheckOutputs(const std::vector<ge::Tensor> &found, const std::vector<Values> &expected,
                         double tolerance)
{
    if (found.size() != expected.size())
        return Error("there are " + std::to_string(found.size()) + " outputs, but should be " +
                     std::to_string(expected.size()));
    for (size_t i = 0; i < found.size(); i++)
        if (!CheckOutput(found[i], expected[i], tolerance))
            return false;
    return true;
}

inline bool WriteFile(const std::string &path, const ge::Tensor &tensor)
{
    std::FILE *file = std::fopen(path.c_str(), "wb");
    if (!file)
        return Error(path + " cannot be opened for writing");
    bool written = std::fwrite(tensor.GetData(), 1, tensor.GetSize(), file) == tensor.GetSize();
    return (std::fclose(file) == 0 && written) || Error(path + " could not be written in full");
}

/* ---- Graphs ---- */

/* Makes Data nodes, each with an index of its own. */
struct Inputs {
    std::vector<ge::Operator> nodes;

    ge::Operator Add(ge::DataType type, const Dims &dims)
    {
        ge::op::Data data;
        data.set_attr_index(static_cast<int64_t>(nodes.size()));
        data.update_input_desc_x(DescOf(type, dims));
        data.update_output_desc_y(DescOf(type, dims));
        nodes.push_back(data);
        return data;
    }
};

inline bool AddGraph(ge::Session &session, uint32_t id, const Inputs &inputs,
                     const ge::Operator &output)
{
    ge::Graph graph("example");
    graph.SetInputs(inputs.nodes).SetOutputs(std::vector<ge::Operator>{output});
    return Succeeded(session.AddGraph(id, graph), "AddGraph");
}

/* Runs the body in a session, releases everything, and returns the exit status. */
template <class Body> int InSession(Body body)
{
    const std::map<ge::AscendString, ge::AscendString> options = {{"ge.exec.deviceId", "0"},
                                                                  {"ge.graphRunMode", "1"}};
    if (!Succeeded(ge::GEInitialize(options), "GEInitialize"))
        return EXIT_FAILED;
    std::unique_ptr<ge::Session> session(new (std::nothrow) ge::Session(options));
    bool passed = session ? body(*session) : Error("the session could not be allocated");
    session.reset();
    return Succeeded(ge::GEFinalize(), "GEFinalize") && passed ? 0 : EXIT_FAILED;
}

#endif
