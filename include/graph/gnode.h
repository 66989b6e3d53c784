/* A node as graph editing sees it. */
#ifndef FOOTHILL_GRAPH_GNODE_H
#define FOOTHILL_GRAPH_GNODE_H

#include "operator.h"

namespace ge
{

class GNode;
typedef std::shared_ptr<GNode> GNodePtr;

class GNode
{
  public:
    GNode() = default;

    graphStatus GetName(AscendString &name) const { return op_.GetName(name); }
    graphStatus GetType(AscendString &type) const { return op_.GetOpType(type); }
    size_t GetInputsSize() const { return op_.GetInputsSize(); }
    size_t GetOutputsSize() const { return op_.GetOutputsSize(); }

    /* The source of an input and its output; null if it has none. */
    std::pair<GNodePtr, int32_t> GetInDataNodesAndPortIndexs(int32_t input) const
    {
        int32_t output = 0;
        foothill_node *source = foothill_node_source(op_.Raw(), input, &output);
        return {source ? std::make_shared<GNode>(Operator::Of(source)) : nullptr, output};
    }

    template <class T> graphStatus GetAttr(detail::Text name, T &value) const
    {
        return op_.GetAttr(name, value);
    }

    template <class T> graphStatus SetAttr(detail::Text name, const T &value)
    {
        return op_.SetAttr(name, value).IsEmpty() ? GRAPH_FAILED : GRAPH_SUCCESS;
    }

    /* Foothill's own. */
    explicit GNode(const Operator &op) : op_(op) {}
    foothill_node *Raw() const { return op_.Raw(); }

  private:
    Operator op_;
};

} // namespace ge

#endif
