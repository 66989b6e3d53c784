/* Operators by the names of their types: those that the program declares, and the built-in ones. */
#ifndef FOOTHILL_GRAPH_OPERATOR_FACTORY_H
#define FOOTHILL_GRAPH_OPERATOR_FACTORY_H

#include "operator.h"

namespace ge
{

class OperatorFactory
{
  public:
    /* Empty for an unknown type. */
    static Operator CreateOperator(detail::Text name, detail::Text type)
    {
        const auto found = detail::Registrations().find(type.chars);
        if (found != detail::Registrations().end() && found->second.create)
            return found->second.create(name.chars);
        if (IsExistOp(type))
            return Operator(name, type);
        const std::string text = std::string("there is no operator of type ") + type.chars;
        foothill_report_error("CreateOperator", text.c_str());
        return Operator();
    }

    static bool IsExistOp(detail::Text type)
    {
        std::vector<AscendString> types;
        GetOpsTypeList(types);
        return std::binary_search(types.begin(), types.end(), AscendString(type.chars));
    }

    template <class String> static graphStatus GetOpsTypeList(std::vector<String> &types)
    {
        types.clear();
        for (size_t i = 0; foothill_built_in_type(i); i++)
            types.push_back(foothill_built_in_type(i));
        for (const auto &it : detail::Registrations())
            if (it.second.create)
                types.push_back(it.first.GetString());
        std::sort(types.begin(), types.end());
        types.erase(std::unique(types.begin(), types.end()), types.end());
        return GRAPH_SUCCESS;
    }
};

} // namespace ge

#endif
