/* Reading whole runs of a feed into memory, for the commands that do not tile. */
#pragma once

#include "feed/feed.h"

/* tauto_feed_read has the contract. */
tauto_status tauto_read_batch(const tauto_feed *feed, size_t first, size_t count, tauto_arrays **arrays);
