/* What the daemon says of itself. Each returns text for the caller to free, or NULL without memory. */
#pragma once

#include "server/service/service.h"

/* The body of /v1/info. The inventory must be as inventory_describe needs it. */
char *report_info(const Service *service);
/* The body of /metrics. It never waits: what is not known yet is left out, and found for a later scrape. */
char *report_metrics(const Service *service);
