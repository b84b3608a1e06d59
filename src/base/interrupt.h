/* Stopping a call because its thread's tauto_interrupt says so. */
#pragma once

#include "base/error.h"

/* For long loops, and never under a lock: the caller's function may take locks of its own. */
tauto_status tauto_interrupt_check(void);

/* While this is on, the thread's parallel loops may end early, so whoever turns it on must throw their results away if
 * tauto_interrupt_check fails afterwards. */
void tauto_interrupt_allow_abandoning(bool allowed);
bool tauto_interrupt_abandons(void);
