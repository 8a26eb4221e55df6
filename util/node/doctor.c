#include "../fi_resil.h"
const struct command doctor_command = {"doctor", "", ""};
