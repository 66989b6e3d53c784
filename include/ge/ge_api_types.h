/* The keys of options. Only the device and foothill.optimize are read. */
#ifndef FOOTHILL_GE_GE_API_TYPES_H
#define FOOTHILL_GE_GE_API_TYPES_H

#include "../graph/tensor.h"

namespace ge
{

const char *const OPTION_EXEC_DEVICE_ID = "ge.exec.deviceId";
const char *const OPTION_GRAPH_RUN_MODE = "ge.graphRunMode";
const char *const PRECISION_MODE = "ge.exec.precision_mode";
const char *const SOC_VERSION = "ge.socVersion";

namespace ir_option
{
const char *const SOC_VERSION = ge::SOC_VERSION;
const char *const INPUT_SHAPE = "input_shape";
} // namespace ir_option

typedef std::function<void(Status, std::vector<Tensor> &)> RunAsyncCallback;

namespace detail
{
/* A parameter that takes a map of either kind of string, which must outlive it. */
class Options
{
  public:
    Options() : texts_(1, nullptr) {}

    template <class String> Options(const std::map<String, String> &options)
    {
        for (const auto &it : options) {
            texts_.push_back(Text(it.first).chars);
            texts_.push_back(Text(it.second).chars);
        }
        texts_.push_back(nullptr);
    }

    Options(std::initializer_list<std::pair<const char *, const char *>> options)
    {
        for (const auto &it : options)
            texts_.insert(texts_.end(), {it.first, it.second});
        texts_.push_back(nullptr);
    }

    const char *const *Raw() const { return texts_.data(); }

  private:
    std::vector<const char *> texts_;
};
} // namespace detail

} // namespace ge

#endif
