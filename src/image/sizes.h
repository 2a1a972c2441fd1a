/* The sizes to which a rule brings a picture. Each rounds just as libmtmd does. */
#ifndef IMAGE_SIZES_H
#define IMAGE_SIZES_H

#include "image/slicing.h"

/* Whole tokens: near `size`, and within the rule's limits on pixels. */
Extent size_by_area(Extent size, const SlicingRule *rule);

/* Whole tokens: `size`, or less if it is past the rule's longest edge. */
Extent size_by_edge(Extent size, const SlicingRule *rule);

/* The longer side becomes the rule's longest edge, and the shorter one even. */
Extent size_scaled_to_edge(Extent size, const SlicingRule *rule);

/* These give columns and rows of tiles. */
Extent grid_by_size(Extent size, const SlicingRule *rule);
Extent grid_by_aspect(Extent size, const SlicingRule *rule); /* none for a small picture */

#endif
