/* Random use of a scheduler beside its model. */
#ifndef SCRIPT_H
#define SCRIPT_H

#include "choices.h"
#include "model.h"

/* Opens a model at a chosen time. */
void script_open(model *world, choices *source, tw_config config);

/* Does `steps` operations, fewer if the choices are spent, and compares after each. */
void script_run(model *world, choices *source, unsigned steps);

/* Resumes every group, and runs rounds far ahead, so that whatever was misplaced shows. */
void script_drain(model *world);

#endif
