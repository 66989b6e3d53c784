/* Start-up and sessions. Every failure is FAILED, and GEGetErrorMsg gives its cause. */
#ifndef FOOTHILL_GE_GE_API_H
#define FOOTHILL_GE_GE_API_H

#include <mutex>
#include <thread>

#include "../graph/graph.h"
#include "foothill_session.h"
#include "ge_api_types.h"

namespace ge
{

inline Status GEInitialize(const detail::Options &options)
{
    return detail::StatusOf(foothill_graph_initialize(options.Raw()));
}

inline Status GEFinalize() { return detail::StatusOf(foothill_graph_finalize()); }

/* Of the calling thread. Warnings go only to the log. */
inline std::string GEGetErrorMsg() { return foothill_last_error(); }
inline AscendString GEGetErrorMsgV2() { return foothill_last_error(); }
inline std::string GEGetWarningMsg() { return std::string(); }
inline AscendString GEGetWarningMsgV2() { return AscendString(); }

class Session
{
  public:
    explicit Session(const detail::Options &options)
        : session_(foothill_session_create(options.Raw()))
    {
    }
    Session(const Session &) = delete;
    Session &operator=(const Session &) = delete;

    ~Session()
    {
        FinishAsyncRuns();
        if (last_run_.joinable())
            last_run_.detach();
        foothill_session_destroy(session_);
    }

    uint64_t GetSessionId() const { return foothill_session_id(session_); }

    /* Always copies the graph. A repeated id keeps the first graph. */
    Status AddGraph(uint32_t id, const Graph &graph, const detail::Options &options = {})
    {
        return graph.Visit("AddGraph", [&](const foothill_graph *raw) {
            return foothill_session_add(session_, id, raw, options.Raw());
        });
    }

    Status AddGraphWithCopy(uint32_t id, const Graph &graph, const detail::Options &options = {})
    {
        return AddGraph(id, graph, options);
    }

    Status RemoveGraph(uint32_t id)
    {
        FinishAsyncRuns();
        return detail::StatusOf(foothill_session_remove(session_, id));
    }

    Status CompileGraph(uint32_t id) { return BuildGraph(id, std::vector<Tensor>()); }
    bool IsGraphNeedRebuild(uint32_t /* id */) { return false; }

    Status BuildGraph(uint32_t id, const std::vector<Tensor> &inputs)
    {
        return detail::StatusOf(
            foothill_session_compile(session_, id, Borrow(inputs).data(), inputs.size()));
    }

    Status RunGraph(uint32_t id, const std::vector<Tensor> &inputs, std::vector<Tensor> &outputs)
    {
        FinishAsyncRuns();
        std::vector<Tensor> results;
        int status = foothill_session_run(session_, id, Borrow(inputs).data(), inputs.size(),
                                          Receive, &results);
        outputs.swap(results);
        return detail::StatusOf(status);
    }

    /* Runs take turns, each on a thread that then calls back. */
    Status RunGraphAsync(uint32_t id, const std::vector<Tensor> &inputs,
                         const RunAsyncCallback &callback)
    {
        std::lock_guard<std::mutex> guard(mutex_);
        last_run_ = std::thread(
            [this, id, inputs, callback](std::thread earlier) {
                if (earlier.joinable())
                    earlier.join();
                InAsyncRun() = true;
                std::vector<Tensor> outputs;
                const Status status = RunGraph(id, inputs, outputs);
                if (callback)
                    callback(status, outputs);
            },
            std::move(last_run_));
        return SUCCESS;
    }

    /* On tensors in device memory. It waits for the stream, and has finished when it returns. */
    Status RunGraphWithStreamAsync(uint32_t id, void *stream, const std::vector<Tensor> &inputs,
                                   std::vector<Tensor> &outputs)
    {
        FinishAsyncRuns();
        std::vector<foothill_tensor> raw = Borrow(outputs);
        if (foothill_session_run_on_stream(session_, id, stream, Borrow(inputs).data(),
                                           inputs.size(), raw.data(), raw.size()) != 0)
            return FAILED;
        for (size_t i = 0; i < raw.size(); i++)
            outputs[i].SetTensorDesc(DescOf(raw[i]));
        return SUCCESS;
    }

    template <class String>
    Status GetVariables(const std::vector<String> &names, std::vector<Tensor> &values)
    {
        FinishAsyncRuns();
        values.clear();
        for (const detail::Text name : names)
            if (foothill_session_variable(session_, name.chars, Receive, &values) != 0)
                return FAILED;
        return SUCCESS;
    }

    /* The operators that call these, for summaries and checkpoints, do not exist here. */
    template <class Function> Status RegisterCallBackFunc(detail::Text key, const Function &)
    {
        const std::string text = std::string("no operator here would call back for ") + key.chars;
        return detail::StatusOf(foothill_report_error("RegisterCallBackFunc", text.c_str()));
    }

  private:
    static std::vector<foothill_tensor> Borrow(const std::vector<Tensor> &tensors)
    {
        std::vector<foothill_tensor> raw;
        raw.reserve(tensors.size());
        for (const Tensor &it : tensors)
            raw.push_back({it.GetTensorDesc().Raw(), const_cast<uint8_t *>(it.GetData()),
                           it.GetSize(), nullptr});
        return raw;
    }

    static TensorDesc DescOf(const foothill_tensor &raw)
    {
        TensorDesc desc;
        desc.Raw() = raw.desc;
        return desc;
    }

    static void Receive(const foothill_tensor *raw, void *tensors)
    {
        void *owner = raw->owner;
        Tensor tensor(DescOf(*raw));
        tensor.SetData(static_cast<uint8_t *>(raw->data), raw->bytes,
                       [owner](uint8_t *) { foothill_tensor_release(owner); });
        static_cast<std::vector<Tensor> *>(tensors)->push_back(tensor);
    }

    static bool &InAsyncRun()
    {
        static thread_local bool inside = false;
        return inside;
    }

    /* A callback may use the session, and cannot wait for itself. */
    void FinishAsyncRuns()
    {
        while (!InAsyncRun()) {
            std::unique_lock<std::mutex> guard(mutex_);
            std::thread run = std::move(last_run_);
            guard.unlock();
            if (!run.joinable())
                return;
            run.join();
        }
    }

    foothill_session *session_;
    std::mutex mutex_;
    std::thread last_run_;
};

} // namespace ge

#endif
