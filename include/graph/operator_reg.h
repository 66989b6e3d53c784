/* REG_OP and its clauses, which declare a class in ge::op. */
#ifndef FOOTHILL_GRAPH_OPERATOR_REG_H
#define FOOTHILL_GRAPH_OPERATOR_REG_H

#include "graph.h"
#include "operator_factory.h"

namespace ge
{
namespace detail
{

/* Clauses are joined by dots, so each ends with one of these, and the next begins with its member.
 * In between, a clause closes one function of the class, adds members, and opens another. */
struct Clause {
    void Next() const {}
};

/* What the setter of an attribute takes. */
template <class T> struct Argument {
    typedef const T &type;
};
template <> struct Argument<std::string> {
    typedef Text type;
};

template <class Op> bool Register(const char *type)
{
    Registrations()[type].create = [](const char *name) -> Operator { return Op(name); };
    return true;
}

/* For a callback that takes the operator's own class. */
template <class Op, class Function> Callback Adapt(Function function)
{
    return [function](Operator &node) {
        Op typed;
        static_cast<Operator &>(typed) = node;
        return function(typed);
    };
}

inline bool Register(const char *type, Callback Registration::*slot, const Callback &callback)
{
    Registrations()[type].*slot = callback;
    return true;
}

} // namespace detail
} // namespace ge

/* The interface has these take class names, and register at start-up.
 * NOLINTBEGIN(bugprone-macro-parentheses, bugprone-throwing-static-initialization) */
/* clang-format off */
#define REG_OP(type)                                                                               \
    namespace op {                                                                                 \
    class type : public ::ge::Operator {                                                           \
        typedef type Self;                                                                         \
      public:                                                                                      \
        type() : ::ge::Operator(::ge::detail::OwnPorts(), nullptr, #type) { Declare(); }           \
        explicit type(::ge::detail::Text name)                                                     \
            : ::ge::Operator(::ge::detail::OwnPorts(), name.chars, #type) { Declare(); }           \
      private:                                                                                     \
        void Declare() { ::ge::detail::Clause()

#define FOOTHILL_OPEN_CLAUSE(declare) Next(); declare(); } public:
#define FOOTHILL_CLOSE_CLAUSE(declare, ...)                                                        \
    private: void declare() { __VA_ARGS__; ::ge::detail::Clause()

#define INPUT(n, ...)                                                                              \
    FOOTHILL_OPEN_CLAUSE(declare_input_##n)                                                        \
    static const char *name_in_##n() { return #n; }                                                \
    Self &set_input_##n(const ::ge::Operator &source) { SetInput(#n, source); return *this; }      \
    Self &set_input_##n(const ::ge::Operator &source, uint32_t output)                             \
        { SetInput(#n, source, output); return *this; }                                            \
    Self &set_input_##n(const ::ge::Operator &source, ::ge::detail::Text output)                   \
        { SetInput(#n, source, output); return *this; }                                            \
    Self &set_input_##n##_by_name(const ::ge::Operator &source, ::ge::detail::Text output)         \
        { return set_input_##n(source, output); }                                                  \
    ::ge::TensorDesc get_input_desc_##n() const { return GetInputDescByName(#n); }                 \
    ::ge::graphStatus update_input_desc_##n(const ::ge::TensorDesc &desc)                          \
        { return UpdateInputDesc(#n, desc); }                                                      \
    FOOTHILL_CLOSE_CLAUSE(declare_input_##n, InputRegister(#n))

#define OPTIONAL_INPUT(n, ...) INPUT(n, __VA_ARGS__)

#define OUTPUT(n, ...)                                                                             \
    FOOTHILL_OPEN_CLAUSE(declare_output_##n)                                                       \
    static const char *name_out_##n() { return #n; }                                               \
    ::ge::TensorDesc get_output_desc_##n() const { return GetOutputDescByName(#n); }               \
    ::ge::graphStatus update_output_desc_##n(const ::ge::TensorDesc &desc)                         \
        { return UpdateOutputDesc(#n, desc); }                                                     \
    FOOTHILL_CLOSE_CLAUSE(declare_output_##n, OutputRegister(#n))

#define FOOTHILL_ATTR_MEMBERS(n, Type)                                                             \
    static const char *name_attr_##n() { return #n; }                                              \
    Self &set_attr_##n(::ge::detail::Argument<Type>::type given)                                   \
        { SetAttr(#n, given); return *this; }                                                      \
    template <class T> Self &set_attr_##n(const std::vector<T> &given)                             \
        { SetAttr(#n, given); return *this; }                                                      \
    template <class T> ::ge::graphStatus get_attr_##n(T &found) const                              \
        { return GetAttr(#n, found); }                                                             \
    Type get_attr_##n() const { Type found = Type(); GetAttr(#n, found); return found; }

#define ATTR(n, Kind, ...)                                                                         \
    FOOTHILL_OPEN_CLAUSE(declare_attr_##n)                                                         \
    FOOTHILL_ATTR_MEMBERS(n, Op##Kind)                                                             \
    FOOTHILL_CLOSE_CLAUSE(declare_attr_##n,                                                        \
                          const Op##Kind fallback = __VA_ARGS__; AttrRegister(#n, fallback))

#define REQUIRED_ATTR(n, Kind)                                                                     \
    FOOTHILL_OPEN_CLAUSE(declare_attr_##n)                                                         \
    FOOTHILL_ATTR_MEMBERS(n, Op##Kind)                                                             \
    FOOTHILL_CLOSE_CLAUSE(declare_attr_##n, (void)0)

#define DYNAMIC_INPUT(n, ...)                                                                      \
    FOOTHILL_OPEN_CLAUSE(declare_input_##n)                                                        \
    Self &create_dynamic_input_##n(uint32_t count)                                                 \
        { AddPorts(FOOTHILL_INPUT, #n, count); return *this; }                                     \
    Self &set_dynamic_input_##n(uint32_t index, const ::ge::Operator &source)                      \
        { SetInput(Member(#n, index), source); return *this; }                                     \
    Self &set_dynamic_input_##n(uint32_t index, const ::ge::Operator &source,                      \
                                ::ge::detail::Text output)                                         \
        { SetInput(Member(#n, index), source, output); return *this; }                             \
    ::ge::TensorDesc get_dynamic_input_desc_##n(uint32_t index) const                              \
        { return GetInputDescByName(Member(#n, index)); }                                          \
    ::ge::graphStatus update_dynamic_input_desc_##n(uint32_t index, const ::ge::TensorDesc &desc)  \
        { return UpdateInputDesc(Member(#n, index), desc); }                                       \
    FOOTHILL_CLOSE_CLAUSE(declare_input_##n, (void)0)

#define DYNAMIC_OUTPUT(n, ...)                                                                     \
    FOOTHILL_OPEN_CLAUSE(declare_output_##n)                                                       \
    Self &create_dynamic_output_##n(uint32_t count)                                                \
        { AddPorts(FOOTHILL_OUTPUT, #n, count); return *this; }                                    \
    ::ge::TensorDesc get_dynamic_output_desc_##n(uint32_t index) const                             \
        { return GetOutputDescByName(Member(#n, index)); }                                         \
    ::ge::graphStatus update_dynamic_output_desc_##n(uint32_t index, const ::ge::TensorDesc &desc) \
        { return UpdateOutputDesc(Member(#n, index), desc); }                                      \
    FOOTHILL_CLOSE_CLAUSE(declare_output_##n, (void)0)

/* The built-in rule decides dtypes, and no operator here has a subgraph: these add no members. */
#define DATATYPE(n, ...) Next(); ::ge::detail::Clause()
#define GRAPH(n) Next(); ::ge::detail::Clause()
#define DYNAMIC_GRAPH(n) Next(); ::ge::detail::Clause()

/* The factory knows built-in types anyway, and registering all would slow every compilation. */
#define FOOTHILL_END_BUILT_IN(type) Next(); } }; }
#define OP_END_FACTORY_REG(type)                                                                   \
    Next(); } };                                                                                   \
    static const bool registered_##type = ::ge::detail::Register<type>(#type);                     \
    }

/* InferShapeAndType and VerifyAllAttr call these. A session uses the built-in rules. */
#define IMPLEMT_INFERFUNC(type, function) static ::ge::graphStatus function(::ge::op::type &op)
#define IMPLEMT_VERIFIER(type, function) static ::ge::graphStatus function(::ge::op::type op)
#define IMPLEMT_COMMON_INFERFUNC(function) static ::ge::graphStatus function(::ge::Operator &op)

#define FOOTHILL_REGISTER(type, slot, callback)                                                    \
    static const bool registered_##slot##_##type =                                                 \
        ::ge::detail::Register(#type, &::ge::detail::Registration::slot, callback)
#define INFER_FUNC_REG(type, function)                                                             \
    FOOTHILL_REGISTER(type, infer, ::ge::detail::Adapt<::ge::op::type>(function))
#define VERIFY_FUNC_REG(type, function)                                                            \
    FOOTHILL_REGISTER(type, verify, ::ge::detail::Adapt<::ge::op::type>(function))
#define COMMON_INFER_FUNC_REG(type, function) FOOTHILL_REGISTER(type, infer, function)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses, bugprone-throwing-static-initialization) */

#endif
