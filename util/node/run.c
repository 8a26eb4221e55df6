#include "../fi_resil.h"
const struct command run_command = {"run", "", ""};
