#include "hccl/network.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/settings.h"
#include "hccl/hccl_types.h"

enum { CONNECT_SECONDS = 120, EXEC_SECONDS = 1800 };

static aclError read_seconds(const char *name, int64_t least, int64_t *seconds)
{
    const char *text = setting_text(name);
    if (!text || parse_integer(text, least, INT32_MAX, seconds))
        return ACL_SUCCESS;
    return fail(HCCL_E_PARA, "%s is \"%s\", but must be a number of seconds from %ld", name, text,
                least);
}

/* A list of prefixes with commas. "=" in front asks for whole names, and "^" for all others. */
static bool is_listed(const char *name, const char *list)
{
    bool excludes = *list == '^';
    list += excludes;
    bool whole = *list == '=';
    list += whole;
    while (*list) {
        size_t length = strcspn(list, ",");
        if (length && strncmp(name, list, length) == 0 && (!whole || !name[length]))
            return !excludes;
        list += length + (list[length] == ',');
    }
    return excludes;
}

static bool has_ip(const union socket_address *address, const char *ip)
{
    struct in6_addr wanted;
    if (inet_pton(address->any.sa_family, ip, &wanted) != 1)
        return false;
    if (address->any.sa_family == AF_INET)
        return memcmp(&wanted, &address->v4.sin_addr, sizeof address->v4.sin_addr) == 0;
    return memcmp(&wanted, &address->v6.sin6_addr, sizeof wanted) == 0;
}

static bool is_wanted(const struct ifaddrs *it, int family, const char *ip, const char *names)
{
    if (!it->ifa_addr || it->ifa_addr->sa_family != family || !(it->ifa_flags & IFF_UP))
        return false;
    if (ip)
        return has_ip((const union socket_address *)it->ifa_addr, ip);
    bool is_loopback = it->ifa_flags & IFF_LOOPBACK;
    if (!names)
        return is_loopback;
    return is_listed(it->ifa_name, names) && !(is_loopback && *names == '^');
}

static bool take_first(struct network *network, const struct ifaddrs *all, int family,
                       const char *ip, const char *names)
{
    const struct ifaddrs *it = all;
    while (it && !is_wanted(it, family, ip, names))
        it = it->ifa_next;
    if (!it)
        return false;
    snprintf(network->interface, sizeof network->interface, "%s", it->ifa_name);
    memcpy(&network->address, it->ifa_addr,
           family == AF_INET ? sizeof network->address.v4 : sizeof network->address.v6);
    return true;
}

static aclError find_interface(struct network *network)
{
    const char *ip = setting_text("HCCL_IF_IP");
    const char *names = setting_text("HCCL_SOCKET_IFNAME");
    struct ifaddrs *all;
    if (getifaddrs(&all))
        return fail(HCCL_E_SYSCALL, "the network interfaces cannot be listed: %m");
    bool found = take_first(network, all, AF_INET, ip, names) ||
                 take_first(network, all, AF_INET6, ip, names);
    freeifaddrs(all);

    if (found)
        return ACL_SUCCESS;
    if (ip)
        return fail(HCCL_E_PARA, "HCCL_IF_IP is \"%s\", but must be an address of this host", ip);
    if (names)
        return fail(HCCL_E_PARA,
                    "HCCL_SOCKET_IFNAME is \"%s\", but must match an interface that is up and has "
                    "an address",
                    names);
    return fail(HCCL_E_NETWORK, "the loopback interface is down");
}

aclError network_read(struct network *network)
{
    *network = (struct network){.connect_seconds = CONNECT_SECONDS, .exec_seconds = EXEC_SECONDS};
    aclError status = read_seconds("HCCL_CONNECT_TIMEOUT", 1, &network->connect_seconds);
    if (!status)
        status = read_seconds("HCCL_EXEC_TIMEOUT", 0, &network->exec_seconds);
    return status ? status : find_interface(network);
}

struct place network_place(void)
{
    static const char *const namespaces[] = {"/proc/self/ns/ipc", "/proc/self/ns/net",
                                             "/proc/self/ns/pid"};
    struct place place = {.user = geteuid()};
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (!file || !fgets(place.boot, sizeof place.boot, file))
        gethostname(place.boot, sizeof place.boot - 1);
    if (file)
        fclose(file);
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        struct stat status;
        if (stat(namespaces[i], &status) == 0)
            place.namespaces[i] = status.st_ino;
    }
    return place;
}
