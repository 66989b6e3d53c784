/* The entry points that make, describe and destroy communicators. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/handle.h"
#include "hccl/communicator.h"
#include "hccl/hccl.h"
#include "runtime/api.h"
#include "runtime/device.h"

/* ---- Handles ---- */

/* Keeps a communicator alive from its look-up until it is retained. */
static pthread_mutex_t handles_mutex = PTHREAD_MUTEX_INITIALIZER;

static aclError fail_comm(HcclComm handle)
{
    return fail_handle(handle ? HCCL_E_PARA : HCCL_E_PTR, "comm", HANDLE_COMMUNICATOR, handle);
}

aclError communicator_enter(const char *function, HcclComm handle, struct communicator **comm)
{
    aclError status = api_enter(function);
    if (status)
        return status;
    lock(&handles_mutex);
    *comm = handle_get(HANDLE_COMMUNICATOR, handle);
    if (*comm)
        communicator_retain(*comm);
    unlock(&handles_mutex);
    return *comm ? ACL_SUCCESS : fail_comm(handle);
}

/* Takes the communicator, also on failure. */
static aclError start(struct communicator *comm, struct key key, const char *name, HcclComm *handle)
{
    comm->key = key;
    if (name && name[0])
        snprintf(comm->name, sizeof comm->name, "%.*s", (int)sizeof comm->name - 1, name);
    else
        snprintf(comm->name, sizeof comm->name, "hccl_%016lx", key.words[0]);

    aclError status = communicator_start(comm);
    if (status) {
        communicator_free(comm);
        return status;
    }
    *handle = handle_open(HANDLE_COMMUNICATOR, comm);
    if (*handle)
        return ACL_SUCCESS;
    communicator_release(comm);
    return fail_host_memory();
}

static aclError destroy(HcclComm handle)
{
    lock(&handles_mutex);
    struct communicator *comm = handle_close(HANDLE_COMMUNICATOR, handle);
    unlock(&handles_mutex);
    if (!comm)
        return fail_comm(handle);
    communicator_release_and_wait(comm);
    return ACL_SUCCESS;
}

HcclResult HcclCommDestroy(HcclComm comm)
{
    aclError status = api_enter(__func__);
    return hccl_result(status ? status : destroy(comm));
}

/* ---- From a root info ---- */

HcclResult HcclGetRootInfo(HcclRootInfo *rootInfo)
{
    struct network network;
    aclError status = api_enter(__func__);
    if (!status)
        status = rootInfo ? network_read(&network) : fail_pointer("rootInfo");
    return hccl_result(status ? status : meeting_host(&network, rootInfo));
}

/* The three rounds tell where the ranks are, what their addresses are, and that all are ready. */
static aclError meet(struct meeting *meeting, const struct network *network,
                     struct communicator *comm)
{
    struct card *card = &meeting->request.card;
    *card = (struct card){network_place(), getpid()};
    aclError status = meeting_round(meeting);
    if (status)
        return status;

    bool local = true;
    for (int rank = 0; rank < comm->ranks; rank++)
        local &= memcmp(&meeting->cards[rank].place, &card->place, sizeof card->place) == 0;
    status = communicator_open(comm, network, local, card);
    if (!status)
        status = meeting_round(meeting);
    if (!status)
        status = communicator_connect(comm, meeting->cards, local);
    return status ? status : meeting_round(meeting);
}

static aclError join(uint32_t ranks, const HcclRootInfo *root_info, uint32_t rank, const char *name,
                     HcclComm *handle)
{
    if (!root_info || !handle)
        return fail_pointer(root_info ? "comm" : "rootInfo");
    if (ranks < 1 || ranks > MAX_RANKS)
        return fail(HCCL_E_PARA, "nRanks is %u, but must be 1 to %d", ranks, MAX_RANKS);
    if (rank >= ranks)
        return fail(HCCL_E_PARA, "rank is %u, but nRanks is %u", rank, ranks);

    int device = 0;
    struct network network;
    struct communicator *comm = NULL;
    aclError status = device_current(&device);
    if (!status)
        status = network_read(&network);
    if (!status)
        status = communicator_new(&comm, &network, (int)ranks, (int)rank, device);
    if (status)
        return status;

    struct meeting meeting;
    status = meeting_join(&meeting, &network, root_info, ranks, rank);
    if (!status)
        status = meet(&meeting, &network, comm);
    meeting_leave(&meeting);
    if (!status)
        return start(comm, meeting.request.key, name, handle);
    communicator_free(comm);
    return status;
}

HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo *rootInfo, uint32_t rank,
                                HcclComm *comm)
{
    aclError status = api_enter(__func__);
    return hccl_result(status ? status : join(nRanks, rootInfo, rank, NULL, comm));
}

HcclResult HcclCommInitRootInfoConfig(uint32_t nRanks, const HcclRootInfo *rootInfo, uint32_t rank,
                                      const HcclCommConfig *config, HcclComm *comm)
{
    aclError status = api_enter(__func__);
    if (!status && !config)
        status = fail_pointer("config");
    if (status)
        return hccl_result(status);
    bool has_name = config->size >= offsetof(HcclCommConfig, hcclUdi);
    return hccl_result(join(nRanks, rootInfo, rank, has_name ? config->hcclCommName : NULL, comm));
}

/* ---- In one process ---- */

static aclError check_devices(uint32_t count, const int32_t *ids)
{
    if (count < 1 || count > MAX_DEVICES)
        return fail(HCCL_E_PARA, "ndev is %u, but must be 1 to %d", count, MAX_DEVICES);
    bool is_taken[MAX_DEVICES] = {false};
    for (uint32_t i = 0; i < count; i++) {
        aclError status = device_check_id("an entry of deviceIds", ids[i]);
        if (status)
            return status;
        if (is_taken[ids[i]])
            return fail(HCCL_E_PARA, "deviceIds names device %d twice", ids[i]);
        is_taken[ids[i]] = true;
    }
    return ACL_SUCCESS;
}

static aclError connect_all(int count, const int32_t *ids, struct communicator **comms)
{
    struct card *cards = calloc(count, sizeof *cards);
    if (!cards)
        return fail_host_memory();
    struct network network;
    aclError status = network_read(&network);
    for (int rank = 0; rank < count && !status; rank++) {
        cards[rank].process = getpid();
        status = communicator_new(&comms[rank], &network, count, rank, ids[rank]);
        if (!status)
            status = communicator_open(comms[rank], &network, true, &cards[rank]);
    }
    for (int rank = 0; rank < count && !status; rank++)
        status = communicator_connect(comms[rank], cards, true);
    free(cards);
    return status;
}

static aclError init_all(int count, const int32_t *ids, HcclComm *handles)
{
    struct key key;
    if (getentropy(&key, sizeof key))
        return fail(HCCL_E_SYSCALL, "there are no random bytes: %m");
    struct communicator *comms[MAX_DEVICES] = {NULL};
    aclError status = connect_all(count, ids, comms);
    int started = 0;
    for (int rank = 0; rank < count; rank++) {
        if (status || !comms[rank])
            communicator_free(comms[rank]);
        else
            status = start(comms[rank], key, NULL, &handles[rank]);
        started += !status;
    }
    for (int rank = 0; status && rank < started; rank++)
        destroy(handles[rank]);
    return status;
}

HcclResult HcclCommInitAll(uint32_t ndev, int32_t *deviceIds, HcclComm *comms)
{
    aclError status = api_enter(__func__);
    if (!status)
        status = deviceIds && comms ? check_devices(ndev, deviceIds)
                                    : fail_pointer(deviceIds ? "comms" : "deviceIds");
    return hccl_result(status ? status : init_all((int)ndev, deviceIds, comms));
}

/* ---- Queries ---- */

struct facts {
    uint32_t rank;
    uint32_t ranks;
    HcclResult failure;
    char name[COMM_NAME_MAX_LENGTH];
};

static aclError query(const char *function, HcclComm handle, const char *argument,
                      const void *result, struct facts *facts)
{
    struct communicator *comm;
    aclError status = communicator_enter(function, handle, &comm);
    if (status)
        return status;
    *facts = (struct facts){comm->rank, comm->ranks};
    memcpy(facts->name, comm->name, sizeof facts->name);
    if (comm->is_broken)
        facts->failure = (HcclResult)fail_quietly(comm->fault.status, "%s", comm->fault.text);
    communicator_release(comm);
    return result ? ACL_SUCCESS : fail_pointer(argument);
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t *rankSize)
{
    struct facts facts;
    aclError status = query(__func__, comm, "rankSize", rankSize, &facts);
    if (!status)
        *rankSize = facts.ranks;
    return hccl_result(status);
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t *rank)
{
    struct facts facts;
    aclError status = query(__func__, comm, "rank", rank, &facts);
    if (!status)
        *rank = facts.rank;
    return hccl_result(status);
}

HcclResult HcclGetCommName(HcclComm comm, char *commName)
{
    struct facts facts;
    aclError status = query(__func__, comm, "commName", commName, &facts);
    if (!status)
        memcpy(commName, facts.name, strlen(facts.name) + 1);
    return hccl_result(status);
}

HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult *asyncError)
{
    struct facts facts;
    aclError status = query(__func__, comm, "asyncError", asyncError, &facts);
    if (!status)
        *asyncError = facts.failure;
    return hccl_result(status);
}

HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue)
{
    (void)configValue;
    aclError status = api_enter(__func__);
    if (!status && config != HCCL_DETERMINISTIC)
        status = fail(HCCL_E_NOT_SUPPORT, "config is %d, but must be HCCL_DETERMINISTIC", config);
    return hccl_result(status);
}

uint32_t HcclGetCommConfigCapability(void) { return HCCL_COMM_CONFIG_COMM_NAME + 1; }
