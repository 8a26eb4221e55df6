#include "../fi_resil.h"
const struct command compare_command = {"compare", "", ""};
