/* The ge:: classes as programs use them. It is built with the new std::string, and the examples
 * with the old. It prints each check that fails. */
#include <atomic>
#include <cstdio>
#include <unordered_set>

#include "array_ops.h"
#include "elewise_calculation_ops.h"
#include "ge_api.h"
#include "ge_error_codes.h"
#include "ge_ir_build.h"
#include "graph.h"
#include "inference_context.h"
#include "state_ops.h"

namespace ge
{
/* A program's own declaration of a built-in operator, with an attribute that ours lacks. */
REG_OP(SelectV2)
    .INPUT(condition, TensorType({DT_BOOL}))
    .INPUT(then, "T")
    .INPUT(else, TensorType({DT_FLOAT, DT_INT32}))
    .OUTPUT(result, "T")
    .ATTR(newer, Bool, false)
    .DATATYPE(T, TensorType::NumberType())
    .OP_END_FACTORY_REG(SelectV2)

        REG_OP(Custom)
    .DYNAMIC_INPUT(x, ALL)
    .OPTIONAL_INPUT(bias, ALL)
    .DYNAMIC_OUTPUT(y, ALL)
    .ATTR(axes, ListInt, {1, 2})
    .ATTR(mode, String, "plain")
    .ATTR(table, ListListInt, {{1}, {}, {2, 3}})
    .ATTR(flags, ListBool, {true, false})
    .ATTR(names, ListString, {})
    .ATTR(type, Type, DT_BF16)
    .ATTR(values, ListTensor, {})
    .ATTR(blob, Bytes, {7})
    .ATTR(nested, NamedAttrs, {})
    .REQUIRED_ATTR(scale, Float)
    .GRAPH(body)
    .OP_END_FACTORY_REG(Custom)

        IMPLEMT_INFERFUNC(Custom, InferCustom)
{
    return op.update_dynamic_output_desc_y(0, op.get_dynamic_input_desc_x(1));
}
IMPLEMT_VERIFIER(Custom, VerifyCustom) { return op.get_attr_scale() > 0 ? 0 : GRAPH_PARAM_INVALID; }
INFER_FUNC_REG(Custom, InferCustom);
VERIFY_FUNC_REG(Custom, VerifyCustom);
} // namespace ge

using namespace ge;

static int failures;

static void check(bool holds, int line)
{
    if (!holds)
        failures += std::printf("line %d: %s\n", line, GEGetErrorMsg().c_str()) > 0;
}

#define CHECK(...) check((__VA_ARGS__), __LINE__)

static bool refused(Status status, const char *cause)
{
    return status == FAILED && GEGetErrorMsg().find(cause) != string::npos;
}

template <class T> static Tensor tensor_of(DataType type, const vector<T> &values)
{
    TensorDesc desc(Shape({static_cast<int64_t>(values.size())}), FORMAT_ND, type);
    return Tensor(desc, reinterpret_cast<const uint8_t *>(values.data()),
                  values.size() * sizeof(T));
}

static Tensor floats(const vector<float> &values) { return tensor_of(DT_FLOAT, values); }

static bool holds(const vector<Tensor> &tensors, const vector<float> &values)
{
    return tensors.size() == 1 && tensors[0].GetSize() == values.size() * sizeof(float) &&
           std::equal(values.begin(), values.end(),
                      reinterpret_cast<const float *>(tensors[0].GetData()));
}

static void values()
{
    CHECK(Shape().GetShapeSize() == 0 && Shape({2, 3}).GetShapeSize() == 6);
    CHECK(Shape({2, -1}).GetShapeSize() == -1 && Shape({INT64_MAX, 2}).GetShapeSize() == 0);
    CHECK(Shape(UNKNOWN_RANK).GetDimNum() == 0 && Shape({2}).GetDim(1) == 0);
    CHECK(GetSizeByDataType(DT_STRING) == -1 && GetSizeInBytes(9, DT_UINT1) == 2);
    CHECK(std::unordered_set<AscendString>{"a", "b", "a"}.size() == 2);

    Tensor tensor = floats({1, 2});
    Tensor shared = tensor;
    const Tensor clone = tensor.Clone();
    TensorDesc desc = tensor.GetTensorDesc();
    desc.SetShape(Shape({3}));
    CHECK(tensor.IsValid() == GRAPH_SUCCESS);
    shared.SetTensorDesc(desc);
    CHECK(tensor.IsValid() == GRAPH_FAILED && clone.IsValid() == GRAPH_SUCCESS);

    int deleted = 0;
    uint8_t byte = 0;
    tensor.SetData(&byte, 1, [&](uint8_t *) { deleted++; });
    CHECK(shared.GetData() == &byte && tensor.SetData(vector<string>{"a", "bc"}) == 0);
    CHECK(deleted == 1 && tensor.GetSize() == 5);
}

static void declarations()
{
    op::Custom node(string("custom"));
    CHECK(node.get_attr_axes() == vector<int64_t>{1, 2} && node.get_attr_mode() == "plain");
    CHECK(node.get_attr_table() == vector<vector<int64_t>>{{1}, {}, {2, 3}});
    CHECK(node.get_attr_flags() == vector<bool>{true, false} && node.get_attr_type() == DT_BF16);
    node.set_attr_axes({4}).set_attr_mode("other").set_attr_names({"a", "b"});
    node.set_attr_values({floats({1}), floats({2, 3})}).SetAttr("extra", {5, 6});
    AscendString mode;
    vector<int32_t> extra;
    CHECK(node.get_attr_mode(mode) == 0 && mode == "other" && node.get_attr_names()[1] == "b");
    CHECK(node.GetAttr("extra", extra) == 0 && extra[1] == 6 && node.GetAttr("mode", extra) != 0);
    CHECK(holds({node.get_attr_values()[1]}, {2, 3}));

    const Operator constant = op::Const().set_attr_value(floats({1, 2, 3}));
    node.create_dynamic_input_x(2).create_dynamic_output_y(1).set_dynamic_input_x(1, constant);
    CHECK(node.VerifyAllAttr() == GRAPH_PARAM_INVALID && node.InferShapeAndType() == 0);
    CHECK(node.GetOutputDesc(0).GetShape().GetDim(0) == 3 && node.GetInputsSize() == 3);
    Tensor data;
    CHECK(node.GetInputConstData("x1", data) == 0 && node.GetInputConstData("x0", data) != 0);
    CHECK(node.GetInputDesc("unknown").GetShape().GetDimNum() == 0);

    Operator sum = OperatorFactory::CreateOperator("sum", "Add");
    sum.UpdateInputDesc("x1", TensorDesc(Shape({-1, 1})));
    sum.SetInput(1, constant, 0);
    CHECK(sum.InferShapeAndType() == 0);
    CHECK(sum.GetOutputDesc("y").GetShape().GetDims() == vector<int64_t>{-1, 3});
    CHECK(OperatorFactory::CreateOperator("c", "Custom").GetInputsSize() == 1);
    CHECK(OperatorFactory::CreateOperator("m", "Mystery").IsEmpty());
    CHECK(op::Neg().GetName().rfind("Neg_", 0) == 0);
}

static Graph selection()
{
    op::Data condition("condition \"1\"");
    op::Data x;
    Operator result =
        op::SelectV2("select").set_input_condition(condition).set_input_then(x).set_input_else(
            op::Neg("negation").set_input_x_by_name(x, "y"));
    return Graph("selection").SetInputs({x, condition}).SetOutputs({{result, vector<size_t>{0}}});
}

static void sessions(Session &session)
{
    Graph graph = selection();
    const vector<Tensor> inputs = {floats({1, 2}), tensor_of<uint8_t>(DT_BOOL, {1, 0})};
    vector<Tensor> outputs;
    CHECK(session.AddGraph(1, graph) == 0 && session.AddGraph(1, graph) == 0);
    CHECK(session.BuildGraph(1, inputs) == 0 && session.RunGraph(1, inputs, outputs) == 0);
    CHECK(holds(outputs, {1, -2}));

    std::atomic<int> good(0);
    for (int i = 0; i < 3; i++)
        session.RunGraphAsync(1, inputs, [&](Status status, vector<Tensor> &results) {
            good += status == SUCCESS && holds(results, {1, -2});
        });
    CHECK(session.RemoveGraph(1) == 0 && good == 3);
    CHECK(refused(session.RunGraph(1, inputs, outputs), "no graph 1") && outputs.empty());

    CHECK(aclgrphDumpGraph(graph, "graph.dot.ignored", 9) == 0);
    CHECK(refused(aclgrphDumpGraph(graph, "no/graph.dot", 12), "cannot be written"));
    ModelBufferData model;
    CHECK(refused(aclgrphBuildModel(graph, {}, model), "aclgrphBuildModel"));
    CHECK(refused(aclgrphSaveModel("model", model), "aclgrphSaveModel"));

    Operator negation, select;
    CHECK(graph.FindOpByName("negation", negation) == 0 &&
          graph.FindOpByName("select", select) == 0);
    CHECK(graph.RemoveNode(graph.AddNodeByOp(negation)) == 0 && session.AddGraph(2, graph) == 0);
    CHECK(refused(session.CompileGraph(2), "node select (SelectV2): input else is missing"));
    const GNode zero = graph.AddNodeByOp(op::Const().set_attr_value(floats({0})));
    CHECK(graph.AddDataEdge(zero, 0, graph.AddNodeByOp(select), 2) == 0);
    CHECK(session.AddGraph(3, graph) == 0 && session.RunGraph(3, inputs, outputs) == 0);
    CHECK(holds(outputs, {1, 0}) && graph.GetAllNodes().size() == 4);
}

static void variables(Session &session)
{
    op::Variable cell("cell");
    op::Assign().set_input_ref(cell).set_input_value(op::Const().set_attr_value(floats({7})));
    vector<Tensor> outputs;
    CHECK(session.AddGraph(4, Graph("start").SetInputs({cell}).SetOutputs(vector<Operator>())) ==
          0);
    CHECK(session.RunGraph(4, {}, outputs) == 0 && outputs.empty());
    CHECK(session.GetVariables(vector<AscendString>{"cell"}, outputs) == 0 && holds(outputs, {7}));
}

static void mistakes(Session &session)
{
    op::Data x;
    const Operator stray = op::Neg("stray").set_input_x(op::Data());
    CHECK(refused(session.AddGraph(5, Graph("g").SetOutputs({x}).SetInputs({x})), "SetOutputs"));
    CHECK(session.AddGraph(6, Graph("g").SetInputs({x}).SetOutputs({stray})) == 0);
    CHECK(refused(session.CompileGraph(6), "node stray is an output"));

    op::Custom pair;
    op::Neg vague("vague");
    vague.set_input_x(x).set_input_x(pair.create_dynamic_output_y(2));
    CHECK(session.AddGraph(7, Graph("g").SetInputs({x}).SetOutputs({vague})) == 0);
    CHECK(refused(session.CompileGraph(7), "node vague (Neg): input x was set without naming"));
}

int main()
{
    values();
    declarations();
    const std::map<string, string> options = {{"ge.graphRunMode", "0"}};
    CHECK(refused(Session(options).AddGraph(0, selection()), "GEInitialize"));
    CHECK(GEFinalize() == 0 && GEInitialize(options) == 0 && GEInitialize({}) == 0);
    std::unique_ptr<Session> session(new Session(std::map<AscendString, AscendString>()));
    sessions(*session);
    variables(*session);
    mistakes(*session);
    CHECK(GEFinalize() == 0);
    return failures;
}
