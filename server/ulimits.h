/* A hard limit comes from whatever started the daemon, and cannot be raised. What fails under one looks like
 * a broken toolkit, so messages name it. */
#pragma once

#include "proto/problem.h"

typedef struct UlimitNote {
    char text[256]; /* a sentence with the remedy, or "" if no limit is low enough to get in the way */
} UlimitNote;

UlimitNote ulimits_note(void);
/* Appends the note, if there is one, to the problem's detail. */
void ulimits_blame(CoopProblem *problem);
