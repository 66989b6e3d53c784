/* Relu6Grad in static and dynamic graphs.
 *
 *     relu6_grad --list    prints the names of the scenarios
 *     relu6_grad NAME      runs one, and writes its last output to relu6_grad_NAME.bin
 *     relu6_grad           runs the first */
#include "example.h"
#include "nonlinear_fuc_ops.h"

struct Shapes {
    Dims gradients, features, result;
};

enum Declaration { STATIC, UNKNOWN_EXTENTS, UNKNOWN_RANK };
enum Outcome { RESULT, REFUSAL };

struct Scenario {
    std::string name;
    ge::DataType gradient_type, feature_type;
    Declaration declaration;
    std::vector<Shapes> runs;
    Outcome outcome;
};

static std::vector<Scenario> Scenarios()
{
    const Shapes plain = {{9, 11}, {9, 11}, {9, 11}};
    const Shapes broadcast = {{2, 1, 5}, {1, 3, 1}, {2, 3, 5}};
    const Shapes larger = {{7, 4, 1}, {7, 1, 9}, {7, 4, 9}};
    const Shapes scalar = {{}, {}, {}};
    const Shapes empty = {{2, 0, 3}, {1, 1, 3}, {2, 0, 3}};
    const Shapes deep = {{2, 1, 2, 1, 2, 1, 2, 3}, {2, 3}, {2, 1, 2, 1, 2, 1, 2, 3}};
    const Shapes mismatched = {{2, 3}, {4}, {}};

    const std::pair<std::string, ge::DataType> types[] = {
        {"fp32", ge::DT_FLOAT}, {"fp16", ge::DT_FLOAT16}, {"bf16", ge::DT_BF16}};
    std::vector<Scenario> all;
    for (const auto &it : types) {
        const auto add = [&](const char *name, Declaration declaration, std::vector<Shapes> runs) {
            all.push_back({it.first + name, it.second, it.second, declaration, runs, RESULT});
        };
        add("_plain", STATIC, {plain});
        add("_broadcast", STATIC, {broadcast});
        add("_scalar", STATIC, {scalar});
        add("_empty", STATIC, {empty});
        add("_rank8", STATIC, {deep});
        add("_unknown_extents", UNKNOWN_EXTENTS, {broadcast, larger, empty, broadcast});
        add("_unknown_rank", UNKNOWN_RANK, {plain, scalar, deep, broadcast, empty});
    }
    all.push_back({"bad_shapes", ge::DT_FLOAT, ge::DT_FLOAT, STATIC, {mismatched}, REFUSAL});
    all.push_back({"bad_dynamic", ge::DT_FLOAT, ge::DT_FLOAT, UNKNOWN_RANK, {mismatched}, REFUSAL});
    all.push_back({"mixed_dtypes", ge::DT_FLOAT, ge::DT_FLOAT16, STATIC, {plain}, REFUSAL});
    return all;
}

static Dims Declared(Declaration declaration, const Dims &dims)
{
    return declaration == STATIC         ? dims
           : declaration == UNKNOWN_RANK ? Dims{-2}
                                         : Dims(dims.size(), -1);
}

static Values Cycling(ge::DataType type, const Dims &dims, const std::vector<double> &pattern)
{
    Values values = {type, dims, {}};
    for (size_t i = 0; i < CountOf(dims); i++)
        values.numbers.push_back(pattern[i % pattern.size()]);
    return values;
}

/* The element that broadcasts to a position in the result. */
static double At(const Values &values, const Dims &result, size_t position)
{
    size_t offset = 0;
    size_t stride = 1;
    for (size_t back = 1; back <= values.dims.size(); back++) {
        const size_t own = static_cast<size_t>(values.dims[values.dims.size() - back]);
        const size_t extent = static_cast<size_t>(result[result.size() - back]);
        offset += position % extent % own * stride;
        position /= extent;
        stride *= own;
    }
    return values.numbers[offset];
}

static bool RunOnce(ge::Session &session, const Scenario &scenario, const Shapes &shapes)
{
    /* The lengths have no common factor, so that every gradient meets every feature. */
    const Values gradients =
        Cycling(scenario.gradient_type, shapes.gradients, {1.5, -2, NAN, INFINITY, 0.25});
    const Values features = Cycling(scenario.feature_type, shapes.features,
                                    {3, 6, 0.125, 0, -0.0, -1, 7, NAN, INFINITY, -INFINITY, 5.5});
    std::vector<ge::Tensor> outputs;
    const ge::Status status =
        session.RunGraph(0, {TensorOf(gradients), TensorOf(features)}, outputs);
    if (scenario.outcome == REFUSAL) {
        const std::string message = ge::GEGetErrorMsgV2().GetString();
        bool refused = status != ge::SUCCESS && message.find("features is") != std::string::npos;
        return refused || Error("the engine did not refuse the inputs: " + message);
    }

    Values expected = {gradients.type, shapes.result, {}};
    for (size_t i = 0; i < CountOf(shapes.result); i++) {
        const double feature = At(features, shapes.result, i);
        expected.numbers.push_back(feature > 0 && feature < 6 ? At(gradients, shapes.result, i)
                                                              : 0);
    }
    return Succeeded(status, "RunGraph") && CheckOutputs(outputs, {expected}, 0) &&
           WriteFile("relu6_grad_" + scenario.name + ".bin", outputs[0]);
}

static bool Run(ge::Session &session, const Scenario &scenario)
{
    const Shapes &first = scenario.runs[0];
    Inputs inputs;
    ge::op::Relu6Grad node("relu6_grad");
    node.set_input_gradients(
        inputs.Add(scenario.gradient_type, Declared(scenario.declaration, first.gradients)));
    node.set_input_features(
        inputs.Add(scenario.feature_type, Declared(scenario.declaration, first.features)));
    if (!AddGraph(session, 0, inputs, node))
        return false;
    for (const Shapes &shapes : scenario.runs)
        if (!RunOnce(session, scenario, shapes))
            return false;
    std::printf("%s passed\n", scenario.name.c_str());
    return true;
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        Error("there is a surplus argument; give --list or one name");
        return EXIT_FAILED;
    }
    const std::vector<Scenario> scenarios = Scenarios();
    const std::string name = argc == 2 ? argv[1] : scenarios[0].name;
    for (const Scenario &scenario : scenarios) {
        if (name == "--list")
            std::puts(scenario.name.c_str());
        else if (name == scenario.name)
            return InSession([&](ge::Session &session) { return Run(session, scenario); });
    }
    return name == "--list" || Error("there is no scenario " + name) ? 0 : EXIT_FAILED;
}
