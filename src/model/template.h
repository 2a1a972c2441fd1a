/* The inside of a decant_template. */
#ifndef MODEL_TEMPLATE_H
#define MODEL_TEMPLATE_H

#include "jinja/jinja.h"

struct decant_template {
    Jinja *plain, *with_tools; /* few models have the second */
    char name[];               /* for messages */
};

#endif
