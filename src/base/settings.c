#include "base/settings.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct settings settings;

const char *setting_text(const char *name)
{
    const char *text = getenv(name);
    return text && text[0] ? text : NULL;
}

void setting_refuse(const char *name, const char *allowed)
{
    if (!settings.problem[0])
        snprintf(settings.problem, sizeof settings.problem, "%s is \"%.100s\", but must be %s",
                 name, setting_text(name), allowed);
}

bool parse_integer(const char *text, int64_t low, int64_t high, int64_t *value)
{
    if (!isdigit((unsigned char)text[0]))
        return false;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return !errno && !*end && *value >= low && *value <= high;
}

static int read_integer(const char *name, int low, int high, int fallback)
{
    const char *text = setting_text(name);
    int64_t value;
    if (!text)
        return fallback;
    if (parse_integer(text, low, high, &value))
        return (int)value;
    setting_refuse(name, text_of("a whole number from %d to %d", low, high).chars);
    return fallback;
}

static void read_chip(void)
{
    const char *name = setting_text("FOOTHILL_SOC");
    if (name && !chip_find(name)) {
        struct text names = {""};
        for (size_t i = 0; i < chip_count; i++)
            text_append_item(&names, chips[i].name);
        setting_refuse("FOOTHILL_SOC",
                       text_of("one of %s, or another Ascend910_93xx", names.chars).chars);
        name = NULL;
    }
    snprintf(settings.soc_name, sizeof settings.soc_name, "%s", name ? name : DEFAULT_CHIP);
    settings.chip = chip_find(settings.soc_name);
}

static void read_visible_devices(int installed)
{
    const char *text = getenv("ASCEND_RT_VISIBLE_DEVICES");
    if (!text) {
        for (; settings.device_count < installed; settings.device_count++)
            settings.physical_ids[settings.device_count] = settings.device_count;
        return;
    }

    struct text list = text_of("%s", text);
    bool is_cut = strlen(text) >= sizeof list.chars;
    int64_t previous = -1;
    for (char *rest = text[0] ? list.chars : NULL; rest;) {
        int64_t id;
        if (is_cut || !parse_integer(strsep(&rest, ","), previous + 1, INT32_MAX, &id)) {
            setting_refuse("ASCEND_RT_VISIBLE_DEVICES", "ascending device numbers, such as 0,2,3");
            return;
        }
        if (id < installed)
            settings.physical_ids[settings.device_count++] = (int)id;
        previous = id;
    }
}

/* "4096", "64M", "1.5G", "8GiB"; 0 if it is none of these. */
static size_t parse_size(const char *text)
{
    /* By hand, because strtod follows the program's locale. */
    double number = 0;
    for (; isdigit((unsigned char)*text); text++)
        number = number * 10 + (*text - '0');
    if (*text == '.') {
        double place = 1;
        for (text++; isdigit((unsigned char)*text); text++) {
            place /= 10;
            number += (*text - '0') * place;
        }
    }

    static const char units[] = "KMGT";
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    if (unit) {
        number *= (double)(1ULL << (10 * (unit - units + 1)));
        text++;
    }
    bool ends_well = !*text || !strcasecmp(text, "B") || (unit && !strcasecmp(text, "iB"));
    return ends_well && number < 0x1p50 ? (size_t)number : 0;
}

static void read_memory(int installed)
{
    const char *text = setting_text("FOOTHILL_MEMORY");
    settings.device_memory = text ? parse_size(text) : 0;
    if (settings.device_memory)
        return;
    if (text)
        setting_refuse("FOOTHILL_MEMORY", "a size above zero, such as 64M or 8G");

    /* Caching allocators keep what they get, so this figure is the only brake on the host's RAM. */
    int64_t share = (int64_t)(machine_memory() / 4 * 3 / (size_t)installed / MIB);
    settings.device_memory = (size_t)min_i64(max_i64(share, 1), 64L * 1024) * MIB;
}

static void read_isa(void)
{
    const char *text = setting_text("FOOTHILL_ISA");
    struct text names = {""};
    for (enum isa isa = ISA_GENERIC; isa < ISA_COUNT; isa++) {
        if (!machine_has_isa(isa))
            continue;
        settings.isa = isa;
        if (text && strcmp(text, isa_name(isa)) == 0)
            return;
        text_append_item(&names, isa_name(isa));
    }
    if (text)
        setting_refuse("FOOTHILL_ISA", text_of("one that this CPU has: %s", names.chars).chars);
}

void settings_load(void)
{
    settings.log_level_given = setting_text("ASCEND_GLOBAL_LOG_LEVEL") != NULL;
    log_set_level(read_integer("ASCEND_GLOBAL_LOG_LEVEL", LOG_DEBUG, LOG_SILENT, LOG_ERROR));

    read_chip();
    settings.strict = read_integer("FOOTHILL_STRICT", 0, 1, 1);
    int installed = read_integer("FOOTHILL_DEVICES", 1, MAX_DEVICES, 1);
    read_visible_devices(installed);
    read_memory(installed);

    read_isa();
    settings.cores = machine_cores();
    settings.threads =
        read_integer("FOOTHILL_THREADS", 1, MAX_THREADS, (int)min_i64(settings.cores, MAX_THREADS));
    settings.last_level_cache = machine_last_level_cache();
}
