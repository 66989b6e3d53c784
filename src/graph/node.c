/* Building nodes: their lifetime, their edges, and copies of whole graphs.
 *
 * Edges keep nodes alive in both directions, so references are counted for each cluster of nodes
 * that were ever connected. Freeing one is a loop, whatever its depth and its cycles. */
#include "graph/node.h"

#include <stdlib.h>
#include <string.h>

#include "base/sync.h"

struct cluster {
    int64_t references;
    int64_t size;
    foothill_node *first;
    bool seen;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* ---- Lifetime ---- */

static void node_free(foothill_node *node)
{
    if (!node)
        return;
    for (const struct ports *side = node->ports; side < node->ports + 2; side++) {
        for (int i = 0; i < side->count; i++) {
            free(side->items[i].name);
            free(side->items[i].desc);
        }
        free(side->items);
    }
    attributes_clear(&node->attributes);
    attributes_clear(&node->defaults);
    free(node->controls);
    free(node->name);
    free(node->type);
    free(node);
}

static foothill_node *node_new(const char *name, const char *type)
{
    foothill_node *node = calloc(1, sizeof *node);
    if (!node)
        return NULL;
    node->name = strdup(name);
    node->type = strdup(type);
    if (node->name && node->type)
        return node;
    node_free(node);
    return NULL;
}

foothill_node *node_open(const char *name, const char *type)
{
    static _Atomic uint64_t nodes_made;
    uint64_t serial = nodes_made++;
    struct cluster *cluster = malloc(sizeof *cluster);
    foothill_node *node =
        cluster ? node_new(name ? name : text_of("%.200s_%lu", type, serial).chars, type) : NULL;
    if (!node) {
        free(cluster);
        fail_host_memory();
        return NULL;
    }
    *cluster = (struct cluster){1, 1, node};
    node->cluster = cluster;
    node->serial = serial;
    return node;
}

void foothill_node_retain(foothill_node *node)
{
    lock(&mutex);
    if (node)
        node->cluster->references++;
    unlock(&mutex);
}

void foothill_node_release(foothill_node *node)
{
    lock(&mutex);
    struct cluster *unused = node && --node->cluster->references == 0 ? node->cluster : NULL;
    unlock(&mutex);
    for (foothill_node *it = unused ? unused->first : NULL, *next; it; it = next) {
        next = it->next_in_cluster;
        node_free(it);
    }
    free(unused);
}

void node_join(foothill_node *a, foothill_node *b)
{
    lock(&mutex);
    bool a_is_larger = a->cluster->size >= b->cluster->size;
    struct cluster *large = a_is_larger ? a->cluster : b->cluster;
    struct cluster *small = a_is_larger ? b->cluster : a->cluster;
    if (large != small) {
        for (foothill_node *it = small->first, *next; it; it = next) {
            next = it->next_in_cluster;
            it->cluster = large;
            it->next_in_cluster = large->first;
            large->first = it;
        }
        large->references += small->references;
        large->size += small->size;
        free(small);
    }
    unlock(&mutex);
}

/* ---- Gathering ----
 *
 * Edges may have been removed since a cluster formed, so its parts are found anew, as trees of
 * `link`. Outside the lock every link is null. */

static foothill_node *root_of(foothill_node *node)
{
    while (node->link) {
        if (node->link->link)
            node->link = node->link->link;
        node = node->link;
    }
    return node;
}

static void unite(foothill_node *a, foothill_node *b)
{
    a = root_of(a);
    b = root_of(b);
    if (a != b)
        a->link = b;
}

static int by_serial(const void *a, const void *b)
{
    uint64_t first = (*(foothill_node *const *)a)->serial;
    uint64_t second = (*(foothill_node *const *)b)->serial;
    return (first > second) - (first < second);
}

/* Lists the members of the nodes' clusters, or only counts them. */
static size_t list_clusters(foothill_node *const *nodes, size_t count, foothill_node **members)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct cluster *cluster = nodes[i]->cluster;
        for (foothill_node *it = cluster->first; it && !cluster->seen; it = it->next_in_cluster) {
            if (members)
                members[total] = it;
            total++;
        }
        cluster->seen = true;
    }
    for (size_t i = 0; i < count; i++)
        nodes[i]->cluster->seen = false;
    return total;
}

/* Moves the connected members to the front, and counts them. */
static size_t keep_connected(foothill_node **members, size_t total, foothill_node *const *starts,
                             size_t count)
{
    for (size_t i = 0; i < total; i++)
        for (int edge = 0; edge < edge_count(members[i]); edge++)
            if (*edge_at(members[i], edge))
                unite(members[i], *edge_at(members[i], edge));
    for (size_t i = 1; i < count; i++)
        unite(starts[i], starts[0]);

    size_t kept = 0;
    for (size_t i = 0; i < total; i++) {
        foothill_node *node = members[i];
        if (root_of(node) == root_of(starts[0])) {
            members[i] = members[kept];
            members[kept++] = node;
        }
    }
    for (size_t i = 0; i < total; i++)
        members[i]->link = NULL;
    return kept;
}

int foothill_node_gather(foothill_node *const *starts, size_t count,
                         void (*visit)(foothill_node *node, void *context), void *context)
{
    error_set_subject("SetInputs");
    if (count == 0)
        return ACL_SUCCESS;
    lock(&mutex);
    size_t total = list_clusters(starts, count, NULL);
    foothill_node **members = calloc(total + 1, sizeof(foothill_node *));
    if (members)
        total = keep_connected(members, list_clusters(starts, count, members), starts, count);
    unlock(&mutex);
    if (!members)
        return fail_host_memory();

    qsort(members, total, sizeof(foothill_node *), by_serial);
    for (size_t i = 0; i < total; i++)
        visit(members[i], context);
    free(members);
    return ACL_SUCCESS;
}

/* ---- Copying. Under the lock, `link` leads from a node to its copy. ---- */

static bool copy_ports(foothill_node *to, const foothill_node *from, foothill_side side)
{
    for (int i = 0; i < from->ports[side].count; i++) {
        const struct port *port = &from->ports[side].items[i];
        if (foothill_node_add_port(to, side, port->name) ||
            (port->desc && foothill_node_set_desc(to, side, i, port->desc)))
            return false;
        struct port *copy = &to->ports[side].items[i];
        *copy = (struct port){copy->name, copy->desc, port->source, port->output, port->failed};
    }
    return true;
}

static bool copy_contents(foothill_node *to, const foothill_node *from)
{
    to->failed = from->failed;
    if (from->control_count > 0) {
        size_t bytes = (size_t)from->control_count * sizeof(foothill_node *);
        to->controls = malloc(bytes);
        if (!to->controls)
            return false;
        memcpy(to->controls, from->controls, bytes);
        to->control_count = from->control_count;
    }
    return copy_ports(to, from, FOOTHILL_INPUT) && copy_ports(to, from, FOOTHILL_OUTPUT) &&
           attributes_copy(&to->attributes, &from->attributes) &&
           attributes_copy(&to->defaults, &from->defaults);
}

static bool copy_nodes(struct graph *copy, const foothill_graph *graph)
{
    for (size_t i = 0; i < graph->node_count; i++) {
        foothill_node *node = graph->nodes[i];
        if (node->link)
            continue;
        node->link = node_new(node->name, node->type);
        if (!node->link)
            return false;
        node->link->index = copy->node_count;
        copy->nodes[copy->node_count++] = node->link;
        if (!copy_contents(node->link, node))
            return false;
    }
    return true;
}

static void redirect(struct graph *copy, foothill_node **source, const char *role, const char *user)
{
    if (*source && !(*source)->link && !copy->problem.chars[0])
        copy->problem =
            text_of("node %s is %s%s, but SetInputs did not reach it", (*source)->name, role, user);
    *source = *source ? (*source)->link : NULL;
}

static void redirect_edges(struct graph *copy, const foothill_graph *graph)
{
    for (int i = 0; i < copy->node_count; i++)
        for (int edge = 0; edge < edge_count(copy->nodes[i]); edge++)
            redirect(copy, edge_at(copy->nodes[i], edge), "an input of ", copy->nodes[i]->name);
    for (size_t i = 0; i < graph->output_count; i++) {
        foothill_endpoint *output = &copy->outputs[copy->output_count++];
        *output = graph->outputs[i];
        redirect(copy, &output->node, "an output of the graph", "");
    }
}

aclError graph_copy(struct graph *copy, const foothill_graph *graph)
{
    *copy = (struct graph){.nodes = calloc(graph->node_count + 1, sizeof(foothill_node *)),
                           .outputs = calloc(graph->output_count + 1, sizeof *copy->outputs)};
    lock(&mutex);
    bool copied = copy->nodes && copy->outputs && copy_nodes(copy, graph);
    if (copied)
        redirect_edges(copy, graph);
    for (size_t i = 0; i < graph->node_count; i++)
        graph->nodes[i]->link = NULL;
    unlock(&mutex);
    if (copied)
        return ACL_SUCCESS;
    graph_free(copy);
    fail_host_memory();
    return ACL_ERROR_BAD_ALLOC;
}

void graph_free(struct graph *graph)
{
    for (int i = 0; i < graph->node_count; i++)
        node_free(graph->nodes[i]);
    free(graph->nodes);
    free(graph->outputs);
    *graph = (struct graph){0};
}
