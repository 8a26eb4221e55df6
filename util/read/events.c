#include "../fi_resil.h"
const struct command events_command = {"events", "", ""};
