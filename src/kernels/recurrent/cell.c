/* The recurrent engine: LSTM and GRU cells, and their gradients. */
#include "kernels/engines.h"
#include "kernels/math/exp.h"
#include "runtime/pool.h"
#include "steps/recurrent.h"

engine_function recurrent_engine PER_ISA(recurrent_engine);

enum { CHUNK_UNITS = 2048 };

struct job {
    const struct bound_step *bound;
    int64_t rows, chunk_rows, width;
};

/* Up to VL hidden units of one row. */
struct units {
    const float *in[CELL_INPUT_COUNT];
    float *out[CELL_OUTPUT_COUNT];
    int64_t width, column;
    int count;
};

INLINE vf32 get_gate(const struct units *u, int operand, int gate)
{
    const float *from = u->in[operand] + gate * u->width + u->column;
    return u->count == VL ? vload(F32, from, 0)
                          : (vf32)vload_part((const char *)from, u->count * 4);
}

INLINE void put_gate(const struct units *u, int operand, int gate, vf32 value)
{
    float *to = u->out[operand] + gate * u->width + u->column;
    if (u->count == VL)
        vstore(F32, to, 0, value);
    else
        memcpy(to, &value, (size_t)u->count * sizeof *to);
}

INLINE vf32 get(const struct units *u, int operand) { return get_gate(u, operand, 0); }
INLINE void put(const struct units *u, int operand, vf32 value) { put_gate(u, operand, 0, value); }
/* Not the faster one of the activations, since a recurrence compounds its errors. */
INLINE vf32 sigmoid(vf32 x) { return 1 / (1 + vexp(-x, false)); }
INLINE vf32 sigmoid_slope(vf32 value) { return value * (1 - value); }
INLINE vf32 tanh_slope(vf32 value) { return vfma(-value, value, splat(1)); }

INLINE void put_hidden(const struct units *u, vf32 h)
{
    put(u, CELL_H, h);
    if (u->out[CELL_Y])
        put(u, CELL_Y, h);
}

INLINE vf32 hidden_gradient(const struct units *u)
{
    return u->in[CELL_Y] ? get(u, CELL_H) + get(u, CELL_Y) : get(u, CELL_H);
}

INLINE void lstm(const struct units *u)
{
    vf32 input = sigmoid(get_gate(u, CELL_GATES, LSTM_INPUT));
    vf32 forget = sigmoid(get_gate(u, CELL_GATES, LSTM_FORGET));
    vf32 candidate = vtanh(get_gate(u, CELL_GATES, LSTM_CANDIDATE), false);
    vf32 output = sigmoid(get_gate(u, CELL_GATES, LSTM_OUTPUT));
    vf32 c = vfma(forget, get(u, CELL_C), input * candidate);
    vf32 tanh_c = vtanh(c, false);
    put_gate(u, CELL_GATES, LSTM_INPUT, input);
    put_gate(u, CELL_GATES, LSTM_FORGET, forget);
    put_gate(u, CELL_GATES, LSTM_CANDIDATE, candidate);
    put_gate(u, CELL_GATES, LSTM_OUTPUT, output);
    put(u, CELL_C, c);
    if (u->out[CELL_KEPT])
        put(u, CELL_KEPT, tanh_c);
    put_hidden(u, output * tanh_c);
}

INLINE void lstm_gradient(const struct units *u)
{
    vf32 input = get(u, CELL_GATE + LSTM_INPUT);
    vf32 forget = get(u, CELL_GATE + LSTM_FORGET);
    vf32 candidate = get(u, CELL_GATE + LSTM_CANDIDATE);
    vf32 output = get(u, CELL_GATE + LSTM_OUTPUT);
    vf32 tanh_c = get(u, CELL_KEPT);
    vf32 dh = hidden_gradient(u);
    vf32 dc = vfma(dh * output, tanh_slope(tanh_c), get(u, CELL_C));
    put_gate(u, CELL_GATES, LSTM_INPUT, dc * candidate * sigmoid_slope(input));
    put_gate(u, CELL_GATES, LSTM_FORGET, dc * get(u, CELL_PREVIOUS) * sigmoid_slope(forget));
    put_gate(u, CELL_GATES, LSTM_CANDIDATE, dc * input * tanh_slope(candidate));
    put_gate(u, CELL_GATES, LSTM_OUTPUT, dh * tanh_c * sigmoid_slope(output));
    put(u, CELL_C, dc * forget);
    put(u, CELL_H, splat(0));
}

INLINE vf32 gru_gate(const struct units *u, int gate)
{
    return sigmoid(get_gate(u, CELL_GATES, gate) + get_gate(u, CELL_HIDDEN_GATES, gate));
}

INLINE void gru(const struct units *u)
{
    vf32 reset = gru_gate(u, GRU_RESET);
    vf32 update = gru_gate(u, GRU_UPDATE);
    vf32 hidden_share = get_gate(u, CELL_HIDDEN_GATES, GRU_NEW);
    vf32 fresh = vtanh(vfma(reset, hidden_share, get_gate(u, CELL_GATES, GRU_NEW)), false);
    put_gate(u, CELL_GATES, GRU_RESET, reset);
    put_gate(u, CELL_GATES, GRU_UPDATE, update);
    put_gate(u, CELL_GATES, GRU_NEW, fresh);
    if (u->out[CELL_KEPT])
        put(u, CELL_KEPT, hidden_share);
    put_hidden(u, vfma(update, get(u, CELL_H) - fresh, fresh));
}

INLINE void gru_gradient(const struct units *u)
{
    vf32 reset = get(u, CELL_GATE + GRU_RESET);
    vf32 update = get(u, CELL_GATE + GRU_UPDATE);
    vf32 fresh = get(u, CELL_GATE + GRU_NEW);
    vf32 dh = hidden_gradient(u);
    vf32 d_fresh = dh * (1 - update) * tanh_slope(fresh);
    vf32 d_reset = d_fresh * get(u, CELL_KEPT) * sigmoid_slope(reset);
    vf32 d_update = dh * (get(u, CELL_PREVIOUS) - fresh) * sigmoid_slope(update);
    put_gate(u, CELL_GATES, GRU_RESET, d_reset);
    put_gate(u, CELL_GATES, GRU_UPDATE, d_update);
    put_gate(u, CELL_GATES, GRU_NEW, d_fresh);
    put_gate(u, CELL_HIDDEN_GATES, GRU_RESET, d_reset);
    put_gate(u, CELL_HIDDEN_GATES, GRU_UPDATE, d_update);
    put_gate(u, CELL_HIDDEN_GATES, GRU_NEW, d_fresh * reset);
    put(u, CELL_H, dh * update);
}

INLINE void each_vector(struct units u, void (*cell)(const struct units *))
{
    for (u.count = VL; u.column + VL <= u.width; u.column += VL)
        cell(&u);
    u.count = (int)(u.width - u.column);
    if (u.count > 0)
        cell(&u);
}

/* The states pass through, and all else is zero. */
static void idle_row(const struct step *step, const struct units *u)
{
    for (int i = 0; i < CELL_OUTPUT_COUNT; i++) {
        if (!u->out[i])
            continue;
        size_t bytes = (size_t)step->out[i]->shape[1] * sizeof(float);
        if (i == CELL_H || i == CELL_C)
            memmove(u->out[i], u->in[i], bytes);
        else
            memset(u->out[i], 0, bytes);
    }
}

static struct units row_of(const struct job *job, int64_t row)
{
    const struct bound_step *bound = job->bound;
    struct units u = {.width = job->width};
    for (int i = 0; i < CELL_INPUT_COUNT; i++)
        if (bound->step->in[i] && i != CELL_ACTIVE)
            u.in[i] = (const float *)bound->in[i] + row * bound->step->in[i]->strides[0];
    for (int i = 0; i < CELL_OUTPUT_COUNT; i++)
        if (bound->step->out[i])
            u.out[i] = (float *)bound->out[i] + row * bound->step->out[i]->strides[0];
    return u;
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct job *job = context;
    const struct step *step = job->bound->step;
    const char *active = job->bound->in[CELL_ACTIVE];
    int64_t end = min_i64((chunk + 1) * job->chunk_rows, job->rows);
    for (int64_t row = chunk * job->chunk_rows; row < end; row++) {
        struct units u = row_of(job, row);
        if (step->in[CELL_ACTIVE] && !active[row * step->in[CELL_ACTIVE]->strides[0]]) {
            idle_row(step, &u);
            continue;
        }
        switch ((enum cell_op)step->op) {
        case CELL_LSTM: each_vector(u, lstm); break;
        case CELL_GRU: each_vector(u, gru); break;
        case CELL_LSTM_GRAD: each_vector(u, lstm_gradient); break;
        case CELL_GRU_GRAD: each_vector(u, gru_gradient); break;
        }
    }
}

void recurrent_engine(const struct bound_step *bound)
{
    const int64_t *shape = bound->step->out[CELL_H]->shape;
    struct job job = {.bound = bound,
                      .rows = shape[0],
                      .chunk_rows = ceil_div(CHUNK_UNITS, shape[1]),
                      .width = shape[1]};
    parallel_for(ceil_div(job.rows, job.chunk_rows), run_chunk, &job);
}
