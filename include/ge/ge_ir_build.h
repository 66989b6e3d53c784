/* Dumping a graph. The offline build, which makes vendor-compiled models, fails by name. */
#ifndef FOOTHILL_GE_GE_IR_BUILD_H
#define FOOTHILL_GE_GE_IR_BUILD_H

#include "../graph/graph.h"
#include "ge_api_types.h"

namespace ge
{

struct ModelBufferData {
    std::shared_ptr<uint8_t> data;
    uint64_t length = 0;
};

/* Writes Graphviz to the file whose name is the first `length` characters. */
inline graphStatus aclgrphDumpGraph(const Graph &graph, const char *file, size_t length)
{
    if (!file)
        return detail::StatusOf(foothill_report_error("aclgrphDumpGraph", "file is null"));
    const AscendString path(file, length);
    return graph.Visit("aclgrphDumpGraph", [&](const foothill_graph *raw) {
        return foothill_graph_dump(raw, path.GetString());
    });
}

namespace detail
{
inline graphStatus RefuseOfflineBuild(const char *function)
{
    return StatusOf(foothill_report_error(
        function, "the offline build is not supported; run the graph in a ge::Session"));
}
} // namespace detail

/* These two succeed, so that the failure comes from the call that would make a model. */
inline graphStatus aclgrphBuildInitialize(const detail::Options &) { return GRAPH_SUCCESS; }
inline void aclgrphBuildFinalize() {}

inline graphStatus aclgrphBuildModel(const Graph &, const detail::Options &, ModelBufferData &)
{
    return detail::RefuseOfflineBuild("aclgrphBuildModel");
}

inline graphStatus aclgrphSaveModel(detail::Text, const ModelBufferData &)
{
    return detail::RefuseOfflineBuild("aclgrphSaveModel");
}

} // namespace ge

#endif
