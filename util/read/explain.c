#include "../fi_resil.h"
const struct command explain_command = {"explain", "", ""};
