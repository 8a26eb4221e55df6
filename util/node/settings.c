#include "../fi_resil.h"
const struct command settings_command = {"settings", "", ""};
