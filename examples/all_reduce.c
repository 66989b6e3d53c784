/* Sums a vector over several ranks with HCCL.
 *
 *     all_reduce                    two devices of this process
 *     all_reduce RANK RANKS FILE    one process for each rank, here or on other hosts
 *
 * Rank 0 writes the root info to FILE, which must be new, and the others wait for it there.
 *
 * Environment: FOOTHILL_DEVICES=2 */
#include <sys/stat.h>
#include <unistd.h>

#include "example.h"
#include "hccl/hccl.h"

enum { COUNT = 6, PATIENCE_SECONDS = 120 };

static uint32_t first_rank = 0;
static uint32_t ranks = 2;
static const char *root_file;

static bool succeeds(HcclResult result, const char *call)
{
    return check(result == HCCL_SUCCESS, call);
}

#define HCCL_OK(call) succeeds(call, #call)

static bool destroy_comm(void *comm) { return HCCL_OK(HcclCommDestroy(comm)); }

/* Whoever can read the file can join, so it is private. */
static bool publish(const HcclRootInfo *info)
{
    umask(077);
    FILE *file = fopen(root_file, "wbx");
    bool ok = file && fwrite(info, sizeof *info, 1, file) == 1;
    ok = file && fclose(file) == 0 && ok;
    if (!ok)
        perror(root_file);
    return ok;
}

static bool await(HcclRootInfo *info)
{
    for (int i = 0; i < 10 * PATIENCE_SECONDS; i++, usleep(100000)) {
        FILE *file = fopen(root_file, "rb");
        bool is_whole = file && fread(info, sizeof *info, 1, file) == 1;
        if (file)
            fclose(file);
        if (is_whole)
            return true;
    }
    fprintf(stderr, "rank 0 has not written %s\n", root_file);
    return false;
}

static bool connect_ranks(HcclComm *comms)
{
    if (!root_file)
        return HCCL_OK(HcclCommInitAll(2, (int32_t[]){0, 1}, comms)) &&
               hold(comms[0], destroy_comm, "HcclCommInitAll") &&
               hold(comms[1], destroy_comm, "HcclCommInitAll");

    HcclRootInfo info;
    return (first_rank == 0 ? HCCL_OK(HcclGetRootInfo(&info)) && publish(&info) : await(&info)) &&
           HCCL_OK(HcclCommInitRootInfo(ranks, &info, first_rank, comms)) &&
           hold(comms[0], destroy_comm, "HcclCommInitRootInfo");
}

static bool all_reduce(void)
{
    int own_ranks = root_file ? 1 : 2;
    void *vectors[2];
    float values[COUNT];
    for (int d = 0; d < own_ranks; d++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = (float)((first_rank + d + 1) * i);
        if (!open_device(d) || !allocate(d, &vectors[d], sizeof values) ||
            !OK(aclrtMemcpy(vectors[d], sizeof values, values, sizeof values,
                            ACL_MEMCPY_HOST_TO_DEVICE)))
            return false;
    }

    HcclComm comms[2];
    if (!connect_ranks(comms))
        return false;
    /* A call only queues its work, so one thread can serve several ranks. */
    for (int d = 0; d < own_ranks; d++)
        if (!HCCL_OK(HcclAllReduce(vectors[d], vectors[d], COUNT, HCCL_DATA_TYPE_FP32,
                                   HCCL_REDUCE_SUM, comms[d], devices[d].stream)))
            return false;

    double expected[COUNT];
    for (int i = 0; i < COUNT; i++)
        expected[i] = i * ranks * (ranks + 1) / 2.0;
    for (int d = 0; d < own_ranks; d++)
        if (!OK(aclrtSynchronizeStream(devices[d].stream)) ||
            !OK(aclrtMemcpy(values, sizeof values, vectors[d], sizeof values,
                            ACL_MEMCPY_DEVICE_TO_HOST)) ||
            !print_and_verify("sum", values, expected, 1, COUNT))
            return false;
    return true;
}

int main(int argc, char **argv)
{
    if (argc == 4) {
        first_rank = (uint32_t)strtoul(argv[1], NULL, 10);
        ranks = (uint32_t)strtoul(argv[2], NULL, 10);
        root_file = argv[3];
    } else if (argc != 1) {
        fprintf(stderr, "usage: %s [RANK RANKS FILE]\n", argv[0]);
        return EXIT_FAILURE;
    }
    return run_example(all_reduce);
}
