#include "../fi_resil.h"
const struct command ping_command = {"ping", "", ""};
