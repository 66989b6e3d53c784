/* A graph as the program declared it, in Graphviz's language. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "graph/datum.h"
#include "graph/node.h"
#include "runtime/api.h"

static void write_escaped(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', file);
        fputc(*text == '\n' ? ' ' : *text, file);
    }
}

static void write_edge(FILE *file, const foothill_node *node, const struct port *port)
{
    fprintf(file, "    n%d -> n%d [label=\"", port->source->index, node->index);
    write_escaped(file, port->source->ports[FOOTHILL_OUTPUT].items[port->output].name);
    fputs(" to ", file);
    write_escaped(file, port->name);
    struct datum datum;
    const foothill_desc *desc = port_desc(port);
    if (desc && !read_desc(&datum, desc))
        fprintf(file, "\\n%s", type_text(&datum.type).chars);
    fputs("\"];\n", file);
}

static void write_node(FILE *file, const foothill_node *node)
{
    fprintf(file, "    n%d [label=\"", node->index);
    write_escaped(file, node->name);
    fputs("\\n", file);
    write_escaped(file, node->type);
    fputs("\"];\n", file);
    const struct ports *inputs = &node->ports[FOOTHILL_INPUT];
    for (int i = 0; i < inputs->count; i++)
        if (inputs->items[i].source)
            write_edge(file, node, &inputs->items[i]);
    for (int i = 0; i < node->control_count; i++)
        if (node->controls[i])
            fprintf(file, "    n%d -> n%d [style=dashed];\n", node->controls[i]->index,
                    node->index);
}

static void write_graph(FILE *file, const char *name, const struct graph *graph)
{
    fputs("digraph \"", file);
    write_escaped(file, name);
    fputs("\" {\n    node [shape=box];\n", file);
    for (int i = 0; i < graph->node_count; i++)
        write_node(file, graph->nodes[i]);
    for (int i = 0; i < graph->output_count; i++)
        if (graph->outputs[i].node)
            fprintf(file, "    o%d [label=\"output %d\", shape=plaintext];\n    n%d -> o%d;\n", i,
                    i, graph->outputs[i].node->index, i);
    fputs("}\n", file);
}

int foothill_graph_dump(const foothill_graph *graph, const char *path)
{
    struct graph copy;
    aclError status = api_enter("aclgrphDumpGraph");
    if (!status)
        status = graph_copy(&copy, graph);
    if (status)
        return status;
    FILE *file = fopen(path, "we");
    bool written = file;
    if (file) {
        write_graph(file, graph->name, &copy);
        written = !ferror(file);
        written = fclose(file) == 0 && written;
    }
    if (!written)
        status = fail(ACL_ERROR_WRITE_FILE, "%s cannot be written: %s", path, strerror(errno));
    graph_free(&copy);
    return status;
}
