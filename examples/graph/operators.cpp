/* One small graph for each of twelve operators. The first output of each goes to NAME.bin. */
#include "all_ops.h"
#include "example.h"

using namespace ge;

struct Case {
    std::string name;
    Operator node;
    std::vector<std::pair<const char *, Values>> inputs;
    std::vector<Values> outputs;
};

static Values Floats(const Dims &dims, const std::vector<double> &numbers)
{
    return {DT_FLOAT, dims, numbers};
}

static Values Vector(DataType type, const std::vector<double> &numbers)
{
    return {type, {static_cast<int64_t>(numbers.size())}, numbers};
}

static Case Sgd()
{
    return {"sgd",
            op::SGD().set_attr_weight_decay(0),
            {{"parameters", Floats({2}, {1, 1})},
             {"gradient", Floats({2}, {0.5, 0.5})},
             {"learning_rate", Floats({}, {0.1})},
             {"accum", Floats({2}, {2, 2})},
             {"momentum", Floats({}, {0.9})},
             {"stat", Floats({2}, {1, 0})}},
            {Floats({2}, {0.95, 0.77})}};
}

static Case L2Normalize()
{
    return {"l2_normalize",
            op::L2Normalize().set_attr_axis({1}),
            {{"x", Floats({4, 16}, std::vector<double>(64, 1))}},
            {Floats({4, 16}, std::vector<double>(64, 0.25))}};
}

static Case NormalizeBBox()
{
    return {"normalize_bbox",
            op::NormalizeBBox(),
            {{"boxes", {DT_FLOAT16, {1, 1, 4}, {25, 25, 50, 150}}},
             {"shape_hw", {DT_INT32, {1, 2}, {100, 200}}}},
            {{DT_FLOAT16, {1, 1, 4}, {0.25, 0.125, 0.5, 0.75}}}};
}

static Case InstanceSums()
{
    return {"in_training_reduce",
            op::INTrainingReduceV2(),
            {{"x", Floats({1, 2, 1, 2}, {1, 2, 3, 4})}},
            {Floats({1, 2, 1, 1}, {3, 7}), Floats({1, 2, 1, 1}, {5, 25})}};
}

static Case RaggedBinCount()
{
    return {"ragged_bin_count",
            op::RaggedBinCount(),
            {{"splits", Vector(DT_INT64, {0, 2, 2, 5})},
             {"values", Vector(DT_INT32, {1, 1, 0, 3, 7})},
             {"size", {DT_INT32, {}, {4}}},
             {"weights", Floats({0}, {})}},
            {Floats({3, 4}, {0, 2, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1})}};
}

static Case Relu()
{
    op::ReluV2 node;
    node.update_output_desc_mask(DescOf(DT_UINT8, {1}));
    return {"relu",
            node,
            {{"x", Floats({8}, {1, -1, 2, 0, 0, 0, 0, 3})}},
            {Floats({8}, {1, 0, 2, 0, 0, 0, 0, 3}), Vector(DT_UINT8, {0x85})}};
}

static Case ReluGrad()
{
    return {
        "relu_grad",
        op::ReluGradV2(),
        {{"gradients", Floats({8}, {1, 2, 3, 4, 5, 6, 7, 8})}, {"mask", Vector(DT_UINT8, {0x85})}},
        {Floats({8}, {1, 0, 3, 0, 0, 0, 0, 8})}};
}

static Case Softplus()
{
    return {"softplus",
            op::Softplus(),
            {{"x", Floats({3}, {0, 1, 200})}},
            {Floats({3}, {0.693147, 1.313262, 200})}};
}

static Case MapIndex()
{
    return {"map_index",
            op::MapIndex(),
            {{"x", Vector(DT_INT32, {3, 4})}, {"data_seq", Vector(DT_INT32, {1, 2, 3, 4})}},
            {Vector(DT_INT32, {1, 0, 0, 0, 0, 0, 0, 0})}};
}

static Case QuantUpdateScatter()
{
    return {
        "quant_update_scatter",
        op::QuantUpdateScatter().set_attr_reduce("update").set_attr_axis(-2).set_attr_quant_axis(
            -1),
        {{"var", {DT_INT8, {1, 2, 2}, {9, 9, 9, 9}}},
         {"indices", Vector(DT_INT32, {1})},
         {"updates", {DT_BF16, {1, 1, 2}, {1.25, -100}}},
         {"quant_scales", Floats({2}, {0.5, 0.5})}},
        {{DT_INT8, {1, 2, 2}, {9, 9, 2, -128}}}};
}

static Case SparseSlice()
{
    return {"sparse_slice",
            op::SparseSlice(),
            {{"indices", {DT_INT64, {5, 2}, {0, 2, 0, 4, 0, 5, 1, 0, 1, 1}}},
             {"values", Floats({5}, {1, 2, 3, 4, 5})},
             {"shape", Vector(DT_INT64, {2, 7})},
             {"start", Vector(DT_INT64, {0, 4})},
             {"size", Vector(DT_INT64, {2, 3})}},
            {{DT_INT64, {2, 2}, {0, 0, 0, 1}}, Floats({2}, {2, 3}), Vector(DT_INT64, {2, 3})}};
}

static Case DynamicBlockQuant()
{
    return {"dynamic_block_quant",
            op::DynamicBlockQuant(),
            {{"x", {DT_FLOAT16, {1, 3}, {254, -100, 8}}}},
            {{DT_INT8, {1, 3}, {127, -50, 4}}, Floats({1, 1}, {2})}};
}

static bool Run(Session &session, uint32_t id, Case it)
{
    Inputs inputs;
    std::vector<Tensor> tensors;
    for (const auto &input : it.inputs) {
        it.node.SetInput(input.first, inputs.Add(input.second.type, input.second.dims));
        tensors.push_back(TensorOf(input.second));
    }
    std::vector<Tensor> outputs;
    bool passed = AddGraph(session, id, inputs, it.node) &&
                  Succeeded(session.RunGraph(id, tensors, outputs), "RunGraph") &&
                  CheckOutputs(outputs, it.outputs, 1e-6) &&
                  WriteFile(it.name + ".bin", outputs[0]);
    if (passed)
        std::printf("%s passed\n", it.name.c_str());
    return passed || Error(it.name + " failed");
}

int main()
{
    return InSession([](Session &session) {
        uint32_t id = 0;
        bool passed = true;
        for (auto make :
             {Sgd, L2Normalize, NormalizeBBox, InstanceSums, RaggedBinCount, Relu, ReluGrad,
              Softplus, MapIndex, QuantUpdateScatter, SparseSlice, DynamicBlockQuant})
            passed = Run(session, id++, make()) && passed;
        return passed;
    });
}
