/* Text. No class of ge holds a std::string, so each has one layout under both of its ABIs. */
#ifndef FOOTHILL_GRAPH_ASCEND_STRING_H
#define FOOTHILL_GRAPH_ASCEND_STRING_H

#include <cstring>

#include "types.h"

namespace ge
{

class AscendString
{
  public:
    AscendString() = default;
    AscendString(const char *text) : AscendString(text, text ? std::strlen(text) : 0) {}
    AscendString(const char *text, size_t length) : chars_(text, text + length)
    {
        chars_.push_back('\0');
    }

    const char *GetString() const { return chars_.empty() ? "" : chars_.data(); }
    size_t GetLength() const { return chars_.empty() ? 0 : chars_.size() - 1; }

    bool operator==(const AscendString &other) const { return Compare(other) == 0; }
    bool operator!=(const AscendString &other) const { return Compare(other) != 0; }
    bool operator<(const AscendString &other) const { return Compare(other) < 0; }
    bool operator<=(const AscendString &other) const { return Compare(other) <= 0; }
    bool operator>(const AscendString &other) const { return Compare(other) > 0; }
    bool operator>=(const AscendString &other) const { return Compare(other) >= 0; }

  private:
    int Compare(const AscendString &other) const
    {
        return std::strcmp(GetString(), other.GetString());
    }

    std::vector<char> chars_;
};

namespace detail
{
/* A parameter that takes text in any of its three forms. */
struct Text {
    Text(const char *text) : chars(text ? text : "") {}
    Text(const AscendString &text) : chars(text.GetString()) {}
    Text(const std::string &text) : chars(text.c_str()) {}

    const char *chars;
};
} // namespace detail

} // namespace ge

namespace std
{
template <> struct hash<ge::AscendString> {
    size_t operator()(const ge::AscendString &text) const
    {
        return hash<string>()(text.GetString());
    }
};
} // namespace std

#endif
