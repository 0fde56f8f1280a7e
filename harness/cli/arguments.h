/* A command's options and operands, from a table. */
#pragma once

#include "cli/trial/setup.h"

/* It has `flag`, `text` or `number`, to say where its value goes. */
typedef struct command_option {
    const char *name;
    const char *value; /* what the help calls it; null for a flag */
    const char *help;
    char letter;
    bool *flag; /* any option may have one, to tell that it was given */
    const char **text;
    unsigned *number;
    unsigned least, most;
    const char *const *choices; /* the words for the numbers from 0 to `most` */
    const char *if_missing;     /* the complaint, for a text that is required */
} option;

typedef struct usage {
    const char *synopsis;
    const char *help;
    const option *options; /* null, or ends with {0} */
    const char *noun;      /* for a command with just one operand: "file" */
    const char *wanted;    /* for one with `least` or more: "a file or a folder" */
    int least;
    bool *binary;       /* if it reads inputs: where --binary goes */
    setup_flags *flags; /* if it runs them: where --target and its kin go */
} usage;

/* Returns the operands, which end with a null. Ends the tool after --help or a wrong call. Every
 * command takes --impl. */
char **arguments_parse(int argc, char **argv, const usage *use);
