/* foothill info: what a program started now would get. */
#include <stdio.h>

#include "base/settings.h"
#include "cli/catalog.h"
#include "cli/cli.h"

static struct text usable_isas(void)
{
    struct text names = {""};
    for (enum isa isa = ISA_GENERIC; isa < ISA_COUNT; isa++)
        if (machine_has_isa(isa))
            text_append_item(&names, isa_name(isa));
    return names;
}

int command_info(int argc, char **argv)
{
    if (argc == 2 && asks_for_help(argv[1])) {
        puts("Usage: foothill info\n"
             "Shows the installation, and what the settings give a program started now.");
        return finish_output();
    }
    if (argc > 1)
        die(EXIT_USAGE, "info takes no argument, but was given %s", argv[1]);

    load_settings();
    printf("Foothill:   %s, in %s\n", FOOTHILL_VERSION, installation_root());
    printf("Reports:    toolkit %s, driver %s\n", TOOLKIT_VERSION, DRIVER_VERSION);
    printf("Operators:  %zu\n", catalog_size);
    printf("Chip:       %s, %s\n", settings.soc_name,
           settings.strict ? "with its refusals" : "with its refusals lifted");
    printf("Devices:    %d\n", settings.device_count);
    printf("Memory:     %s a device\n", text_of_bytes(settings.device_memory).chars);
    printf("ISA:        %s (usable here: %s)\n", isa_name(settings.isa), usable_isas().chars);
    printf("Threads:    %d (cores allowed: %d)\n", settings.threads, settings.cores);
    printf("Last cache: %s\n", text_of_bytes(settings.last_level_cache).chars);
    if (setting_text("FOOTHILL_FAIL"))
        printf("Will fail:  %s\n", setting_text("FOOTHILL_FAIL"));
    return finish_output();
}
