/* The transport, on UCX's tagged messages. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>

#include "hccl/transport.h"

enum { CLOSING_ROUNDS = 1000 };

struct port {
    ucp_context_h context;
    ucp_worker_h worker;
    int events;
    int ranks;
    struct peer {
        ucp_ep_h endpoint;
        bool lost;
    } peers[];
};

static void (*log_to)(enum log_level level, const char *format, ...);

/* UCX would print on the program's standard output. We report failures ourselves, by rank. */
static ucs_log_func_rc_t on_log(const char *file, unsigned line, const char *function,
                                ucs_log_level_t level, const ucs_log_component_config_t *component,
                                const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component;
    char text[512];
    vsnprintf(text, sizeof text, format, arguments);
    log_to(level == UCS_LOG_LEVEL_FATAL ? LOG_ERROR : LOG_INFO, "UCX: %s", text);
    return UCS_LOG_FUNC_RC_STOP;
}

static void start(void (*log)(enum log_level level, const char *format, ...))
{
    log_to = log;
    ucs_log_push_handler(on_log);
}

static const char *problem(ucs_status_t status)
{
    return status == UCS_OK ? NULL : ucs_status_string(status);
}

/* ---- Ports ---- */

static ucs_status_t open_context(struct port *port, const char *interface, bool local)
{
    const char *chosen = getenv("UCX_TLS");
    const char *const options[][2] = {
        {"TLS", chosen ? chosen : (local ? "sysv" : "tcp")},
        {"NET_DEVICES", interface},
        /* Lets shared memory serve endpoints that survive a peer's death. */
        {"MM_ERROR_HANDLING", "y"},
        /* The cache would patch the process's mmap and munmap. */
        {"RCACHE_ENABLE", "n"},
        /* Segments of 8 KiB, the default, take three times as long. They must be under 64 KiB. */
        {"MM_SEG_SIZE", "32K"},
        {"MM_FIFO_SIZE", "32"},
        {"MM_RX_BUFS_GROW", "64"},
        /* The default of 8 KiB costs a system call for every two pages. */
        {"TX_SEG_SIZE", "256K"},
        {"RX_SEG_SIZE", "256K"},
    };
    ucp_config_t *config;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    for (size_t i = 0; i < COUNT_OF(options) && status == UCS_OK; i++)
        status = ucp_config_modify(config, options[i][0], options[i][1]);

    ucp_params_t parameters = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                               .features = UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP};
    if (status == UCS_OK)
        status = ucp_init(&parameters, config, &port->context);
    ucp_config_release(config);
    return status;
}

static void close_endpoint(struct port *port, ucp_ep_h endpoint)
{
    ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};
    void *request = ucp_ep_close_nbx(endpoint, &force);
    if (!UCS_PTR_IS_PTR(request))
        return;
    for (int i = 0; i < CLOSING_ROUNDS && ucp_request_check_status(request) == UCS_INPROGRESS; i++)
        ucp_worker_progress(port->worker);
    ucp_request_free(request);
}

static void close_port(struct port *port)
{
    for (int peer = 0; peer < port->ranks; peer++)
        if (port->peers[peer].endpoint)
            close_endpoint(port, port->peers[peer].endpoint);
    if (port->worker)
        ucp_worker_destroy(port->worker);
    if (port->context)
        ucp_cleanup(port->context);
    free(port);
}

static const char *open_port(struct port **result, int ranks, const char *interface, bool local)
{
    struct port *port = calloc(1, sizeof *port + ranks * sizeof *port->peers);
    if (!port)
        return problem(UCS_ERR_NO_MEMORY);
    port->ranks = ranks;

    ucp_worker_params_t parameters = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                      .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucs_status_t status = open_context(port, interface, local);
    if (status == UCS_OK)
        status = ucp_worker_create(port->context, &parameters, &port->worker);
    if (status == UCS_OK)
        status = ucp_worker_get_efd(port->worker, &port->events);
    if (status == UCS_OK)
        *result = port;
    else
        close_port(port);
    return problem(status);
}

static const char *get_address(struct port *port, char address[PORT_ADDRESS_BYTES])
{
    ucp_address_t *own;
    size_t size;
    ucs_status_t status = ucp_worker_get_address(port->worker, &own, &size);
    if (status != UCS_OK)
        return problem(status);
    if (size <= PORT_ADDRESS_BYTES)
        memcpy(address, own, size);
    ucp_worker_release_address(port->worker, own);
    return size <= PORT_ADDRESS_BYTES ? NULL : "the address is too long";
}

static void on_lost(void *peer, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint, (void)status;
    ((struct peer *)peer)->lost = true;
}

static const char *connect_peer(struct port *port, int peer, const char *address)
{
    ucp_ep_params_t parameters = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const ucp_address_t *)address,
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_lost, &port->peers[peer]},
    };
    return problem(ucp_ep_create(port->worker, &parameters, &port->peers[peer].endpoint));
}

static bool is_lost(const struct port *port, int peer) { return port->peers[peer].lost; }

/* ---- Transfers ---- */

static void track(struct transfer *transfer, void *request)
{
    transfer->request = request;
    if (UCS_PTR_IS_PTR(request))
        transfer->state = TRANSFER_PENDING;
    else
        transfer->state = request ? TRANSFER_FAILED : TRANSFER_DONE;
}

static void send_bytes(struct port *port, struct transfer *t)
{
    ucp_ep_h endpoint = port->peers[t->peer].endpoint;
    ucp_request_param_t plain = {0};
    if (is_lost(port, t->peer))
        t->state = TRANSFER_FAILED;
    else if (t->confirmed)
        track(t, ucp_tag_send_sync_nbx(endpoint, t->bytes, t->size, t->tag, &plain));
    else
        track(t, ucp_tag_send_nbx(endpoint, t->bytes, t->size, t->tag, &plain));
}

static void receive_bytes(struct port *port, struct transfer *t)
{
    ucp_request_param_t plain = {0};
    track(t, ucp_tag_recv_nbx(port->worker, t->bytes, t->size, t->tag, UINT64_MAX, &plain));
}

static enum transfer_state test(struct transfer *transfer)
{
    if (transfer->state != TRANSFER_PENDING)
        return transfer->state;
    ucs_status_t status = ucp_request_check_status(transfer->request);
    if (status != UCS_INPROGRESS) {
        ucp_request_free(transfer->request);
        transfer->state = status == UCS_OK ? TRANSFER_DONE : TRANSFER_FAILED;
    }
    return transfer->state;
}

static void abandon(struct port *port, struct transfer *transfer)
{
    if (transfer->state != TRANSFER_PENDING)
        return;
    ucp_request_cancel(port->worker, transfer->request);
    ucp_request_free(transfer->request);
    transfer->state = TRANSFER_FAILED;
}

static bool progress(struct port *port)
{
    bool any = false;
    while (ucp_worker_progress(port->worker))
        any = true;
    return any;
}

static int arm(struct port *port)
{
    return ucp_worker_arm(port->worker) == UCS_OK ? port->events : -1;
}

__attribute__((visibility("default"))) const struct transport foothill_transport = {
    .start = start,
    .open = open_port,
    .address = get_address,
    .connect = connect_peer,
    .close = close_port,
    .send = send_bytes,
    .receive = receive_bytes,
    .test = test,
    .abandon = abandon,
    .progress = progress,
    .arm = arm,
    .is_lost = is_lost,
};
