/* A miniature is a graph for a smaller image, in which every node does at the borders and within just what it does in
 * the whole. Two graphs whose miniatures agree are taken to agree, at a fraction of the cost. */
#pragma once

#include "verify/match/ports.h"

/* Makes the miniatures of two graphs whose sizes are fixed. It shortens those axes of their inputs that were never
 * dynamic and that both allow it for. If there is none, the miniatures stay NULL. Free them after a failure too. */
tauto_status tauto_make_miniatures(const tauto_port_pairs *ports, const tauto_graph *const graphs[2],
                                   tauto_graph *miniatures[2]);
