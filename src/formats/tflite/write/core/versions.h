/* The versions of operators, by which an older runtime tells that it lacks a feature. */
#pragma once

#include "graph/graph.h"

/* Gives the lowest version of a written node's operator that has all that the node uses. */
int tauto_lite_version_of(const tauto_node *node);
