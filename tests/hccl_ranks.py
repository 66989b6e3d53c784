"""Runs a scenario with a process for each rank: python -m tests.hccl_ranks SCENARIO RANKS."""

import ctypes
import functools
import importlib
import multiprocessing
import os
import signal
import struct
import sys
from ctypes import c_uint32, c_void_p

import numpy as np

from tests.hccl_client import (
    DTYPES,
    E_NOT_SUPPORT,
    E_PARA,
    E_PTR,
    E_REMOTE,
    E_TIMEOUT,
    MAX,
    STREAM_FAILED,
    SUM,
    Rank,
    fails,
    items,
    listening_addresses,
    made_by,
    u64s,
)

I32, F32, BF16 = 2, 4, 11
LARGE = 300_007  # several chunks of fp32 for each rank, and an odd end
LOOPBACK = "0100007F"


def sample(rank, count, code=F32):
    dtype, random = np.dtype(DTYPES[code]), np.random.default_rng([rank, count])
    if dtype.kind in "iu":
        return np.frombuffer(random.bytes(count * dtype.itemsize), dtype)
    values = random.normal(0, 10, count)
    values[rank::97], values[rank + 1 :: 89], values[5::83] = np.nan, np.inf, 3e-41
    return values.astype(dtype)


def reduced(arrays, op=SUM):
    """In the order of the ranks, and halves in fp32."""
    dtype = arrays[0].dtype
    wide = np.float32 if dtype.itemsize == 2 and dtype.kind not in "iu" else dtype
    function = np.add, np.multiply, np.maximum, np.minimum
    with np.errstate(all="ignore"):
        return functools.reduce(function[op], [it.astype(wide) for it in arrays]).astype(dtype)


def samples(me, count, code=F32):
    return [sample(rank, count, code) for rank in range(me.ranks)]


def check_all_reduce(me, count, code=F32, op=SUM, in_place=True):
    data = samples(me, count, code)
    source = me.put(data[me.rank])
    result = source if in_place else me.put(np.zeros_like(data[0]))
    me.api.HcclAllReduce(source, result, count, code, op, *me.on)
    me.expect(result, reduced(data, op))


# ---- Results ----


def check_regular(me, count, code):
    api, n, r = me.api, me.ranks, me.rank
    data = samples(me, n * count, code)
    parts = [it.reshape(n, count) for it in data]
    source, own = me.put(data[r]), r * count * data[0].itemsize

    def buffers():
        """Apart, and in place."""
        both = me.put(data[r])
        return (source, me.put(np.zeros_like(data[r]))), (both, both)

    for a, b in buffers():
        api.HcclReduce(a, b if r == n - 1 else None, n * count, code, SUM, n - 1, *me.on)
        me.expect(b if r == n - 1 else a, reduced(data) if r == n - 1 else data[r])
    for a, b in buffers():
        api.HcclReduceScatter(a, b, count, code, MAX, *me.on)
        me.expect(b, reduced([it[r] for it in parts], MAX))
    for a, b in buffers():
        api.HcclAllGather(a + own, b, count, code, *me.on)
        me.expect(b, np.concatenate([parts[k][k] for k in range(n)]))
    for a, b in buffers():
        api.HcclScatter(a if r == n - 1 else None, b, count, code, n - 1, *me.on)
        me.expect(b, parts[n - 1][r])
    for a, b in buffers():
        api.HcclAlltoAll(a, count, code, b, count, code, *me.on)
        me.expect(b, np.concatenate([it[r] for it in parts]))
    me.expect(source, data[r])
    api.HcclBroadcast(source, n * count, code, n // 2, *me.on)
    me.expect(source, data[n // 2])


def check_uneven(me, unit):
    """Parts lie in reverse order with gaps between them, and some are empty."""
    api, n, r = me.api, me.ranks, me.rank
    counts = np.fromfunction(lambda i, j: (2 * i + j + 1) % 3 * unit, (n, n), dtype=int)
    starts = [(n - 1 - k) * (2 * unit + 1) for k in range(n)]
    data = samples(me, n * (2 * unit + 1))
    source, places = me.put(data[r]), u64s(starts)

    def check(call, parts):
        expected = np.full_like(data[r], -1)
        result = me.put(expected)
        for start, part in zip(starts, parts, strict=False):
            expected[start : start + part.size] = part
        call(result)
        me.expect(result, expected)

    sent, received, sizes = u64s(counts[r]), u64s(counts[:, r]), u64s(counts[0])
    check(
        lambda to: api.HcclAlltoAllV(source, sent, places, F32, to, received, places, F32, *me.on),
        [data[k][starts[r] :][: counts[k, r]] for k in range(n)],
    )
    check(
        lambda to: api.HcclAllGatherV(source, sizes[r], to, sizes, places, F32, *me.on),
        [data[k][: sizes[k]] for k in range(n)],
    )
    check(
        lambda to: api.HcclReduceScatterV(
            source, sizes, places, to + 4 * starts[0], sizes[r], F32, SUM, *me.on
        ),
        [reduced(data)[starts[r] :][: sizes[r]]],
    )


def check_ring(me, count):
    api, after, before = me.api, (me.rank + 1) % me.ranks, (me.rank - 1) % me.ranks
    source, expected = me.put(sample(me.rank, count)), sample(before, count)
    first, second, third = (me.put(np.zeros_like(expected)) for _ in range(3))
    batch = items((0, source, count, F32, after), (1, first, count, F32, before))
    api.HcclBatchSendRecv(*batch, *me.on)
    me.expect(first, expected)

    api.HcclGroupStart()
    api.HcclGroupStart()
    api.HcclSend(source, count, F32, after, *me.on)
    api.HcclGroupEnd()
    api.HcclRecv(second, count, F32, before, *me.on)
    api.HcclAllReduce(first, first, count, F32, MAX, *me.on)
    api.HcclAllReduce(first, first, count, F32, SUM, *me.on)
    api.HcclGroupEnd()
    me.expect(second, expected)
    me.expect(first, reduced([reduced(samples(me, count), MAX)] * me.ranks))

    other = made_by(api.aclrtCreateStream)
    api.HcclSend(source, count, F32, after, me.comm, other)
    api.HcclRecv(third, count, F32, before, *me.on)
    me.expect(third, expected)
    api.aclrtSynchronizeStream(other)


def results(me):
    me.join()
    for code in range(len(DTYPES)):
        check_regular(me, 3, code)
        for op in range(4):
            check_all_reduce(me, 1100, code, op, in_place=op % 2)
    for count in 0, 1, 9000, LARGE:
        check_all_reduce(me, count)
        check_all_reduce(me, count, BF16, in_place=False)
        check_regular(me, count // 3, F32)
        check_uneven(me, count // 7)
        check_ring(me, count)

    data = samples(me, LARGE)
    shifted = me.put(np.append(data[me.rank], np.float32(0)))
    me.api.HcclAllReduce(shifted, shifted + 4, LARGE, F32, SUM, *me.on)
    me.expect(shifted + 4, reduced(data))
    assert set(listening_addresses()) == ({LOOPBACK} if "UCX_TLS" in os.environ else set())
    me.api.HcclCommDestroy(me.comm)


def streams(me):
    """On two ranks with one thread each."""
    api, first, second = me.api, me.join(), me.join()
    other, data = made_by(api.aclrtCreateStream), samples(me, 50)
    a, b = me.put(data[me.rank]), me.put(data[me.rank])

    # While rank 0 waits at a barrier, its other stream computes and communicates.
    if me.rank == 0:
        api.HcclBarrier(first, other)
    api.aclrtMemcpyAsync(b, 200, a, 200, 3, me.stream)
    check_all_reduce(me, LARGE)
    if me.rank == 0:
        assert made_by(api.aclrtStreamQuery, other, kind=c_uint32).value == 1
    me.barrier.wait()
    if me.rank == 1:
        api.HcclBarrier(first, other)
    api.aclrtSynchronizeStream(other)

    # Calls match in the order in which they were made, though rank 0 runs them in the other.
    gate = me.put(np.zeros(1, np.uint64))
    if me.rank == 0:
        api.aclrtValueWait(gate, 1, 0, other)
    api.HcclAllReduce(a, a, 50, F32, SUM, second, other)
    api.HcclAllReduce(b, b, 50, F32, MAX, *me.on)
    api.aclrtValueWrite(gate, 1, 0, me.stream)
    api.aclrtSynchronizeStream(other)
    me.expect(a, reduced(data))
    me.expect(b, reduced(data, MAX))

    ones = me.put(np.ones(9, np.int32))
    api.aclmdlRICaptureBegin(me.stream, 2)
    api.HcclAllReduce(ones, ones, 9, I32, SUM, *me.on)
    model = made_by(api.aclmdlRICaptureEnd, me.stream)
    for _ in range(3):
        api.aclmdlRIExecuteAsync(model, me.stream)
    api.aclmdlRIDestroy(model)
    api.HcclCommDestroy(second)
    me.expect(ones, np.full(9, 8, np.int32))


def one_process(me):
    api, comms, data = me.api, (c_void_p * 3)(), [sample(rank, LARGE) for rank in range(3)]
    fails(E_PARA, "device 1 twice", api.HcclCommInitAll, 2, struct.pack("2i", 1, 1), comms)
    api.HcclCommInitAll(3, struct.pack("3i", 2, 0, 1), comms)
    fails(E_PARA, "device 0, but comm to device 2", api.HcclBarrier, comms[0], me.stream)
    buffers = []
    for rank, device in enumerate([2, 0, 1]):
        api.aclrtSetDevice(device)
        buffers.append(me.put(data[rank]))
        api.HcclAllReduce(buffers[rank], buffers[rank], LARGE, F32, SUM, comms[rank], None)
    for rank, device in enumerate([2, 0, 1]):
        api.aclrtSetDevice(device)
        api.aclrtSynchronizeStream(None)
        me.expect(buffers[rank], reduced(data))
        api.HcclCommDestroy(comms[rank])


# ---- Arguments and admission ----


def caught_signals():
    with open("/proc/self/status") as status:
        return int(next(line for line in status if line.startswith("SigCgt")).split()[1], 16)


def arguments(me):
    api, name = me.api, ctypes.create_string_buffer(128)
    api.HcclSetConfig(0, 1)
    assert api.core.HcclGetCommConfigCapability() == 3
    with open("/proc/self/maps") as maps:
        assert "libuc" not in maps.read()
    info, signals = me.root_info(), caught_signals()
    config = struct.pack("QIIQII128s152x", 312, 0xF0F0F0F0, 6, 0, 200, 0, b"pair")
    comm = made_by(api.HcclCommInitRootInfoConfig, 2, info, me.rank, config)
    assert (caught_signals() ^ signals) % 2**31 == 0
    on, a = (comm, me.stream), me.put(np.zeros(16, np.float32))
    api.HcclGetCommName(comm, name)
    assert name.value == b"pair"
    assert made_by(api.HcclGetRankSize, comm, kind=c_uint32).value == 2
    assert made_by(api.HcclGetRankId, comm, kind=c_uint32).value == me.rank

    fails(E_NOT_SUPPORT, "dataType is 99", api.HcclAllReduce, a, a, 1, 99, SUM, *on)
    fails(E_NOT_SUPPORT, "op is 4", api.HcclAllReduce, a, a, 1, F32, 4, *on)
    fails(E_PTR, "recvBuf is null", api.HcclAllReduce, a, None, 1, F32, SUM, *on)
    fails(E_PARA, "sendBuf", api.HcclAllReduce, name, a, 1, F32, SUM, *on)
    fails(E_PARA, "recvBuf", api.HcclAllGather, a, a, 16, F32, *on)
    fails(E_PARA, "which no memory holds", api.HcclAllGather, a, a, 2**63, F32, *on)
    fails(E_PARA, "root is 2", api.HcclBroadcast, a, 1, F32, 2, *on)
    fails(E_PARA, "destRank is 2", api.HcclSend, a, 1, F32, 2, *on)
    fails(E_PTR, "recvCounts is null", api.HcclAllGatherV, a, 1, a, None, None, F32, *on)
    fails(E_PARA, "no open group", api.HcclGroupEnd)
    fails(E_PARA, "rank is 2", made_by, api.HcclCommInitRootInfo, 2, info, 2)
    fails(E_PARA, "does not come from", made_by, api.HcclCommInitRootInfo, 2, bytes(4108), 0)
    for at in range(12):  # its mark and its version; the address behind them stays ours
        damaged = info[:at] + bytes([info[at] ^ 0x40]) + info[at + 1 :]
        fails(E_PARA, "rootInfo", made_by, api.HcclCommInitRootInfo, 2, damaged, 0)
    api.HcclBarrier(*on)
    me.synchronise()
    assert async_error(me, comm) == 0
    api.HcclCommDestroy(comm)
    fails(E_PARA, "already destroyed", api.HcclBarrier, *on)

    for variable, value in [
        ("HCCL_IF_IP", "no address"),
        ("HCCL_SOCKET_IFNAME", "=l"),
        ("HCCL_EXEC_TIMEOUT", "soon"),
        ("HCCL_CONNECT_TIMEOUT", "0"),
    ]:
        os.environ[variable] = value
        fails(E_PARA, f'{variable} is "{value}"', me.api.HcclGetRootInfo, bytes(4108))
        del os.environ[variable]


def admission(me):
    info = me.root_info()
    assert listening_addresses() == [LOOPBACK] * (me.rank == 0)
    wrong = bytearray(info)
    wrong[len(info.rstrip(b"\0")) - 1] ^= 1
    fails(E_PARA, "not the one that the root made", me.join, bytes(wrong))
    me.join(info)
    check_all_reduce(me, 5)
    me.barrier.wait()

    info = me.root_info()
    fails(E_PARA, "rank 0 has joined twice", made_by, me.api.HcclCommInitRootInfo, 2, info, 0)
    me.barrier.wait()


# ---- Failures ----


def async_error(me, comm):
    return made_by(me.api.HcclGetCommAsyncError, comm, kind=c_uint32).value


def expect_failure(me, status, text):
    fails(STREAM_FAILED, text, me.synchronise)
    assert async_error(me, me.comm) == status
    fails(status, text, me.api.HcclBarrier, *me.on)
    me.api.HcclCommDestroy(me.comm)


def never_joins(me):
    info = me.root_info()
    if me.rank == 0:
        os.environ["HCCL_CONNECT_TIMEOUT"] = "1"
        fails(E_TIMEOUT, "rank 1 did not join within HCCL_CONNECT_TIMEOUT", me.join, info)
    me.barrier.wait()


def never_calls(me):
    os.environ["HCCL_EXEC_TIMEOUT"] = "1"
    me.join()
    if me.rank == 0:
        me.api.HcclBarrier(*me.on)
        expect_failure(me, E_TIMEOUT, "rank 1 did not answer within HCCL_EXEC_TIMEOUT")
    me.barrier.wait()


def leaves(me):
    me.join()
    if me.rank == 1:
        me.api.HcclCommDestroy(me.comm)
    else:
        me.api.HcclBarrier(*me.on)
        expect_failure(me, E_REMOTE, "rank 1 has destroyed its communicator")


def killed(me):
    """In the middle of its transfers."""
    me.join()
    buffer = me.put(np.zeros(2**21, np.float32))
    for _ in range(500):
        me.api.HcclAllReduce(buffer, buffer, 2**21, F32, SUM, *me.on)
    if me.rank != 1:  # so that they cannot finish, however late the signal comes
        me.api.HcclBarrier(*me.on)
    me.barrier.wait()
    if me.rank == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    expect_failure(me, E_REMOTE, "rank 1 has died")


def disagree(me):
    api, r, ones = me.api, me.rank, np.ones(16, np.float32)
    a, places = me.put(ones), u64s([0, 8])
    for text, call in {
        "(count 5, ": lambda: api.HcclAllReduce(a, a, 4 + r, F32, SUM, *me.on),
        "int32": lambda: api.HcclAllReduce(a, a, 4, (F32, I32)[r], SUM, *me.on),
        "product": lambda: api.HcclAllReduce(a, a, 4, F32, r, *me.on),
        "root 1": lambda: api.HcclBroadcast(a, 4, F32, r, *me.on),
        "calls HcclBarrier": lambda: (
            api.HcclBarrier(*me.on) if r else api.HcclAllGather(a, a, 4, F32, *me.on)
        ),
        "HcclRecv(count 3": lambda: (api.HcclSend, api.HcclRecv)[r](a, 4 - r, F32, 1 - r, *me.on),
        "rank 0 sends 8 bytes to rank 1, which expects 12": lambda: api.HcclAllGatherV(
            a, 2, a, u64s([2 + r, 2]), places, F32, *me.on
        ),
    }.items():
        me.join()
        call()
        expect_failure(me, E_PARA, text)
        me.expect(a, ones)


def main(scenario, ranks):
    if scenario == "results":
        importlib.import_module("ml_dtypes")  # slow, and needed only for bfloat16
    context = multiprocessing.get_context("fork")
    shared = [context.SimpleQueue() for _ in range(ranks)], context.Barrier(ranks, timeout=200)

    def run(rank):
        signal.alarm(240)
        globals()[scenario](Rank(rank, ranks, *shared))

    processes = [context.Process(target=run, args=[rank]) for rank in range(ranks)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    print(*(process.exitcode for process in processes))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
