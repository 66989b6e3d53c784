/* A graph. Copies share it. */
#ifndef FOOTHILL_GRAPH_GRAPH_H
#define FOOTHILL_GRAPH_GRAPH_H

#include <set>

#include "gnode.h"

namespace ge
{

class Graph
{
  public:
    Graph() : Graph("") {}
    explicit Graph(detail::Text name) : shared_(std::make_shared<Contents>())
    {
        shared_->name = name.chars;
    }

    bool IsValid() const { return !shared_->nodes.empty(); }
    std::string GetName() const { return shared_->name.GetString(); }

    /* Gathers all that edges in either direction connect with the Data, the Variables and the nodes
     * without inputs among these. It must come before SetOutputs. */
    Graph &SetInputs(const std::vector<Operator> &inputs)
    {
        std::vector<foothill_node *> starts;
        for (const Operator &op : inputs) {
            if (!IsStart(op))
                continue;
            starts.push_back(op.Raw());
            Include(op.Raw(), shared_.get());
        }
        shared_->failed |=
            foothill_node_gather(starts.data(), starts.size(), Include, shared_.get()) != 0;
        return *this;
    }

    /* An operator without indices, or with an empty name, gives all its outputs. */
    Graph &SetOutputs(const std::vector<Operator> &outputs)
    {
        BeginOutputs();
        for (const Operator &op : outputs)
            AddOutputs(op, std::vector<size_t>());
        return *this;
    }

    Graph &SetOutputs(const std::vector<std::pair<Operator, std::vector<size_t>>> &outputs)
    {
        BeginOutputs();
        for (const auto &it : outputs)
            AddOutputs(it.first, it.second);
        return *this;
    }

    template <class String>
    Graph &SetOutputs(const std::vector<std::pair<Operator, String>> &outputs)
    {
        BeginOutputs();
        for (const auto &it : outputs) {
            const char *name = detail::Text(it.second).chars;
            int32_t index = foothill_node_find_port(it.first.Raw(), FOOTHILL_OUTPUT, name);
            AddOutputs(it.first, std::vector<size_t>(*name ? 1 : 0, static_cast<size_t>(index)));
        }
        return *this;
    }

    /* Every node that has an effect runs anyway. */
    Graph &SetTargets(const std::vector<Operator> & /* targets */) { return *this; }

    /* ---- Looking up ---- */

    /* Only records the operator, under a name that must be new. */
    graphStatus AddOp(const Operator &op)
    {
        bool added = shared_->recorded.emplace(foothill_node_name(op.Raw()), op).second;
        return added ? GRAPH_SUCCESS : Fail("AddOp", "the graph already has " + op.GetName());
    }

    graphStatus FindOpByName(detail::Text name, Operator &op) const
    {
        const auto known = Known();
        const auto found = known.find(name.chars);
        if (found == known.end())
            return GRAPH_FAILED;
        op = found->second;
        return GRAPH_SUCCESS;
    }

    graphStatus FindOpByType(detail::Text type, std::vector<Operator> &ops) const
    {
        for (const auto &it : Known())
            if (it.second.GetOpType() == type.chars)
                ops.push_back(it.second);
        return GRAPH_SUCCESS;
    }

    template <class String> graphStatus GetAllOpName(std::vector<String> &names) const
    {
        for (const auto &it : Known())
            names.push_back(it.first.GetString());
        return GRAPH_SUCCESS;
    }

    /* ---- Editing ---- */

    std::vector<GNode> GetAllNodes() const
    {
        return std::vector<GNode>(shared_->nodes.begin(), shared_->nodes.end());
    }

    GNode AddNodeByOp(const Operator &op)
    {
        if (!op.IsEmpty())
            Include(op.Raw(), shared_.get());
        return GNode(op);
    }

    graphStatus AddDataEdge(const GNode &source, int32_t output, const GNode &node, int32_t input)
    {
        return detail::StatusOf(
            foothill_node_connect(node.Raw(), nullptr, input, source.Raw(), nullptr, output));
    }

    graphStatus RemoveEdge(const GNode &source, int32_t output, const GNode &node, int32_t input)
    {
        int32_t found = 0;
        if (foothill_node_source(node.Raw(), input, &found) != source.Raw() || found != output)
            return Fail("RemoveEdge", "there is no such edge");
        return AddDataEdge(GNode(), 0, node, input);
    }

    graphStatus RemoveNode(const GNode &node)
    {
        if (shared_->members.erase(node.Raw()) == 0)
            return Fail("RemoveNode", "the node is not in the graph");
        std::vector<Operator> &nodes = shared_->nodes;
        for (const Operator &op : nodes)
            foothill_node_disconnect(op.Raw(), node.Raw());
        nodes.erase(std::find_if(nodes.begin(), nodes.end(),
                                 [&](const Operator &op) { return op.Raw() == node.Raw(); }));
        return GRAPH_SUCCESS;
    }

    /* Foothill's own: calls a function of the engine on the graph. */
    template <class Function> graphStatus Visit(const char *caller, Function function) const
    {
        if (shared_->failed)
            return Fail(caller, "SetInputs or SetOutputs has failed for graph " + GetName());
        std::vector<foothill_node *> nodes;
        nodes.reserve(shared_->nodes.size());
        for (const Operator &op : shared_->nodes)
            nodes.push_back(op.Raw());
        const foothill_graph graph = {shared_->name.GetString(), nodes.data(), nodes.size(),
                                      shared_->outputs.data(), shared_->outputs.size()};
        return detail::StatusOf(function(&graph));
    }

  private:
    struct Contents {
        AscendString name;
        bool failed = false;
        std::vector<Operator> nodes;
        std::set<const foothill_node *> members;
        std::vector<foothill_endpoint> outputs;
        std::vector<Operator> output_nodes; /* which keep the endpoints alive */
        std::map<AscendString, Operator> recorded;
    };

    static graphStatus Fail(const char *function, const std::string &text)
    {
        return detail::StatusOf(foothill_report_error(function, text.c_str()));
    }

    static bool IsStart(const Operator &op)
    {
        const std::string type = op.GetOpType();
        return !op.IsEmpty() && (type == "Data" || type == "Variable" || op.GetInputsSize() == 0);
    }

    static void Include(foothill_node *node, void *contents)
    {
        if (static_cast<Contents *>(contents)->members.insert(node).second)
            static_cast<Contents *>(contents)->nodes.push_back(Operator::Of(node));
    }

    std::map<AscendString, Operator> Known() const
    {
        std::map<AscendString, Operator> known = shared_->recorded;
        for (const Operator &op : shared_->nodes)
            known.emplace(foothill_node_name(op.Raw()), op);
        return known;
    }

    void FailOutputs(const std::string &text)
    {
        shared_->failed = true;
        Fail("SetOutputs", text);
    }

    void BeginOutputs()
    {
        if (!IsValid())
            FailOutputs("the graph has no nodes; SetInputs must come first");
        shared_->outputs.clear();
        shared_->output_nodes.clear();
    }

    void AddOutputs(const Operator &op, const std::vector<size_t> &indices)
    {
        const size_t count = op.GetOutputsSize();
        if (count == 0)
            FailOutputs("an operator is empty, or has no outputs");
        shared_->output_nodes.push_back(op);
        for (size_t i = 0; i < (indices.empty() ? count : indices.size()); i++) {
            const size_t index = indices.empty() ? i : indices[i];
            if (index < count)
                shared_->outputs.push_back({op.Raw(), static_cast<int32_t>(index)});
            else
                FailOutputs("node " + op.GetName() + " has no such output");
        }
    }

    std::shared_ptr<Contents> shared_;
};

} // namespace ge

#endif
