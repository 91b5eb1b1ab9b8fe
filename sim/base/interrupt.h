/* What a signal that ends the program, such as Ctrl-C's, must not leave half done. */
#pragma once

#include <signal.h>

/* A file to be removed. Its path is absolute. */
struct leftover {
	char *path;
	struct leftover *next;
};

/* For a program's start: from now on, such a signal first removes the leftovers. */
void interrupt_catch(void);

/* In between, those signals wait. The second takes what the first returned. */
sigset_t interrupt_hold(void);
void interrupt_release(const sigset_t *former);

/* Call these while the signals are held, together with making or removing the file. */
void interrupt_add_leftover(struct leftover *leftover);
void interrupt_drop_leftover(const struct leftover *leftover);
