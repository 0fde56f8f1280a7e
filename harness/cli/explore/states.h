#ifndef HARNESS_CLI_EXPLORE_STATES_H
#define HARNESS_CLI_EXPLORE_STATES_H

#include "cli/explore/rounds.h"

/* Sorts the end states, and prints what they share and then what sets each apart. */
void states_print(GArray *states, size_t most);

#endif
