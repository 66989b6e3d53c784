/* A node of a graph. Copies share it, and edges keep it alive after the last copy has gone. */
#ifndef FOOTHILL_GRAPH_OPERATOR_H
#define FOOTHILL_GRAPH_OPERATOR_H

#include "attr_value.h"

namespace ge
{

class Operator;

namespace detail
{
typedef std::function<graphStatus(Operator &)> Callback;

/* What a program has registered for a type. */
struct Registration {
    std::function<Operator(const char *)> create;
    Callback infer;
    Callback verify;
};

inline std::map<AscendString, Registration> &Registrations()
{
    static std::map<AscendString, Registration> registrations;
    return registrations;
}

struct OwnPorts {};
} // namespace detail

class Operator
{
  public:
    typedef int64_t OpInt;
    typedef float OpFloat;
    typedef bool OpBool;
    typedef std::string OpString;
    typedef AscendString OpAscendString;
    typedef DataType OpType;
    typedef Tensor OpTensor;
    typedef NamedAttrs OpNamedAttrs;
    typedef std::vector<uint8_t> OpBytes;
    typedef std::vector<int64_t> OpListInt;
    typedef std::vector<float> OpListFloat;
    typedef std::vector<bool> OpListBool;
    typedef std::vector<std::string> OpListString;
    typedef std::vector<AscendString> OpListAscendString;
    typedef std::vector<DataType> OpListType;
    typedef std::vector<Tensor> OpListTensor;
    typedef std::vector<NamedAttrs> OpListNamedAttrs;
    typedef std::vector<std::vector<int64_t>> OpListListInt;

    Operator() = default;
    explicit Operator(detail::Text type) : node_(foothill_node_create(nullptr, type.chars, true)) {}
    Operator(detail::Text name, detail::Text type)
        : node_(foothill_node_create(name.chars, type.chars, true))
    {
    }
    Operator(const Operator &other) : node_(other.node_) { foothill_node_retain(node_); }
    virtual ~Operator() { foothill_node_release(node_); }

    Operator &operator=(Operator other)
    {
        std::swap(node_, other.node_);
        return *this;
    }

    bool IsEmpty() const { return !node_; }
    std::string GetName() const { return foothill_node_name(node_); }
    std::string GetOpType() const { return foothill_node_type(node_); }
    graphStatus GetName(AscendString &name) const { return Give(name, foothill_node_name(node_)); }
    graphStatus GetOpType(AscendString &type) const
    {
        return Give(type, foothill_node_type(node_));
    }

    /* ---- Edges. Without a selector, the source must have exactly one output. ---- */

    Operator &SetInput(detail::Text input, const Operator &source)
    {
        return Connect(input.chars, 0, source, nullptr, FOOTHILL_ONLY_OUTPUT);
    }

    Operator &SetInput(detail::Text input, const Operator &source, detail::Text output)
    {
        return Connect(input.chars, 0, source, output.chars, 0);
    }

    Operator &SetInput(detail::Text input, const Operator &source, uint32_t output)
    {
        return Connect(input.chars, 0, source, nullptr, Position(output));
    }

    Operator &SetInput(uint32_t input, const Operator &source, uint32_t output)
    {
        return Connect(nullptr, Position(input), source, nullptr, Position(output));
    }

    Operator &AddControlInput(const Operator &source)
    {
        foothill_node_add_control(node_, source.node_);
        return *this;
    }

    graphStatus GetInputConstData(detail::Text input, Tensor &data) const
    {
        int32_t output = 0;
        const Operator source =
            Of(foothill_node_source(node_, Find(FOOTHILL_INPUT, input), &output));
        bool constant = source.GetOpType() == "Const" || source.GetOpType() == "Constant";
        return constant ? source.GetAttr("value", data) : GRAPH_FAILED;
    }

    /* ---- Descriptions. A port that does not exist has the default one. ---- */

    size_t GetInputsSize() const { return Count(FOOTHILL_INPUT); }
    size_t GetOutputsSize() const { return Count(FOOTHILL_OUTPUT); }
    TensorDesc GetInputDesc(uint32_t index) const { return Desc(FOOTHILL_INPUT, Position(index)); }
    TensorDesc GetOutputDesc(uint32_t index) const
    {
        return Desc(FOOTHILL_OUTPUT, Position(index));
    }
    TensorDesc GetInputDesc(detail::Text name) const { return GetInputDescByName(name); }
    TensorDesc GetOutputDesc(detail::Text name) const { return GetOutputDescByName(name); }

    TensorDesc GetInputDescByName(detail::Text name) const
    {
        return Desc(FOOTHILL_INPUT, Find(FOOTHILL_INPUT, name));
    }

    TensorDesc GetOutputDescByName(detail::Text name) const
    {
        return Desc(FOOTHILL_OUTPUT, Find(FOOTHILL_OUTPUT, name));
    }

    graphStatus UpdateInputDesc(uint32_t index, const TensorDesc &desc)
    {
        return Describe(FOOTHILL_INPUT, Position(index), desc);
    }

    graphStatus UpdateOutputDesc(uint32_t index, const TensorDesc &desc)
    {
        return Describe(FOOTHILL_OUTPUT, Position(index), desc);
    }

    graphStatus UpdateInputDesc(detail::Text name, const TensorDesc &desc)
    {
        return Describe(FOOTHILL_INPUT, Find(FOOTHILL_INPUT, name), desc);
    }

    graphStatus UpdateOutputDesc(detail::Text name, const TensorDesc &desc)
    {
        return Describe(FOOTHILL_OUTPUT, Find(FOOTHILL_OUTPUT, name), desc);
    }

    /* ---- Attributes ---- */

    template <class T> Operator &SetAttr(detail::Text name, const T &value)
    {
        return Store(name, detail::Encode(value), false);
    }

    Operator &SetAttr(detail::Text name, const char *value)
    {
        return SetAttr(name, detail::Text(value));
    }

    Operator &SetAttr(detail::Text name, std::initializer_list<int64_t> values)
    {
        return SetAttr(name, OpListInt(values));
    }

    template <class T> graphStatus GetAttr(detail::Text name, T &value) const
    {
        const foothill_attribute *found = foothill_node_attribute(node_, name.chars);
        return found && detail::Decode(*found, value) ? GRAPH_SUCCESS : GRAPH_FAILED;
    }

    /* ---- The program's callback for the type if it has one, and otherwise the built-in rule ----
     */

    graphStatus InferShapeAndType()
    {
        const detail::Callback callback = Registered().infer;
        return callback ? callback(*this) : detail::StatusOf(foothill_node_infer(node_));
    }

    graphStatus VerifyAllAttr(bool /* disable_common_verifier */ = false)
    {
        const detail::Callback callback = Registered().verify;
        return callback ? callback(*this) : detail::StatusOf(foothill_node_verify(node_));
    }

    /* ---- Foothill's own ---- */

    foothill_node *Raw() const { return node_; }

    static Operator Of(foothill_node *node)
    {
        Operator it;
        foothill_node_retain(node);
        it.node_ = node;
        return it;
    }

  protected:
    Operator(detail::OwnPorts, const char *name, const char *type)
        : node_(foothill_node_create(name, type, false))
    {
    }

    void InputRegister(detail::Text name) { AddPort(FOOTHILL_INPUT, name); }
    void OptionalInputRegister(detail::Text name) { AddPort(FOOTHILL_INPUT, name); }
    void OutputRegister(detail::Text name) { AddPort(FOOTHILL_OUTPUT, name); }

    template <class T> void AttrRegister(detail::Text name, const T &value)
    {
        Store(name, detail::Encode(value), true);
    }

    /* The members of a list of ports are called x0, x1 and so on. */
    static std::string Member(const char *list, uint32_t index)
    {
        return list + std::to_string(index);
    }

    void AddPorts(foothill_side side, const char *list, uint32_t count)
    {
        for (uint32_t index = 0; index < count; index++)
            AddPort(side, Member(list, index));
    }

  private:
    static int32_t Position(uint32_t index)
    {
        return static_cast<int32_t>(std::min<uint32_t>(index, INT32_MAX));
    }

    graphStatus Give(AscendString &to, const char *text) const
    {
        to = text;
        return node_ ? GRAPH_SUCCESS : GRAPH_FAILED;
    }

    void AddPort(foothill_side side, detail::Text name)
    {
        foothill_node_add_port(node_, side, name.chars);
    }

    size_t Count(foothill_side side) const
    {
        return static_cast<size_t>(foothill_node_port_count(node_, side));
    }

    int32_t Find(foothill_side side, detail::Text name) const
    {
        return foothill_node_find_port(node_, side, name.chars);
    }

    Operator &Connect(const char *input_name, int32_t input, const Operator &source,
                      const char *output_name, int32_t output)
    {
        foothill_node_connect(node_, input_name, input, source.node_, output_name, output);
        return *this;
    }

    TensorDesc Desc(foothill_side side, int32_t port) const
    {
        TensorDesc desc;
        foothill_node_get_desc(node_, side, port, &desc.Raw());
        return desc;
    }

    graphStatus Describe(foothill_side side, int32_t port, const TensorDesc &desc)
    {
        return detail::StatusOf(foothill_node_set_desc(node_, side, port, &desc.Raw()));
    }

    Operator &Store(detail::Text name, const detail::Encoded &value, bool is_default)
    {
        const foothill_attribute attribute = {name.chars,         value.kind,
                                              value.is_list,      static_cast<int64_t>(value.count),
                                              value.bytes.size(), value.bytes.data()};
        foothill_node_set_attribute(node_, &attribute, is_default);
        return *this;
    }

    detail::Registration Registered() const
    {
        const auto found = detail::Registrations().find(foothill_node_type(node_));
        return found == detail::Registrations().end() ? detail::Registration() : found->second;
    }

    foothill_node *node_ = nullptr;
};

} // namespace ge

#endif
