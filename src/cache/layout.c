#include "cache/layout.h"

void cache_layout_free(CacheLayout *layout) {
    for (size_t i = 0; i < layout->group_count; i++)
        free(layout->groups[i].stores.at);
    free(layout->states.stores.at);
}

size_t cache_layout_group(CacheLayout *layout, MaskRule rule, Error *err) {
    for (size_t i = 0; i < layout->group_count; i++) {
        const MaskRule *known = &layout->groups[i].rule;
        if (known->reach == rule.reach && known->window == rule.window) return i;
    }
    if (layout->group_count == MOST_GROUPS) {
        fail(err, DECANT_UNSUPPORTED, "a cache takes at most %d kinds of window", MOST_GROUPS);
        return 0;
    }
    layout->groups[layout->group_count].rule = rule;
    return layout->group_count++;
}

bool pool_layout_add(PoolLayout *pool, Store store, Error *err) {
    if (!vec_push(&pool->stores, store, err)) return false;
    pool->entry_bytes += store.entry_bytes;
    return true;
}

bool cache_layout_forgets(const CacheLayout *layout) {
    for (size_t i = 0; i < layout->group_count; i++) {
        if (layout->groups[i].rule.window) return true;
    }
    return layout->states.stores.count > 0;
}

bool cache_layout_can_undo(const CacheLayout *layout) {
    return !layout->is_opaque && (layout->has_snapshots || !layout->states.stores.count);
}

/* Each sequence may leave a block part empty, or be copying one that it shares. A window or a step that starts inside a
 * block touches one more. */
static size_t most_blocks(MaskRule rule, size_t tokens, size_t sequences, size_t checkpoints) {
    size_t for_all_tokens = divide_up(tokens, BLOCK_TOKENS) + sequences;
    if (!rule.window) return for_all_tokens;
    size_t for_a_window = divide_up(rule.window, BLOCK_TOKENS) + 1;
    size_t for_a_step = divide_up(CHUNK_TOKENS, BLOCK_TOKENS) + 1;
    return MIN(for_all_tokens, sequences * ((1 + checkpoints) * for_a_window + for_a_step));
}

/* A sum that would overflow stays at SIZE_MAX, which no mapping grants. */
static size_t add_entries(size_t bytes, size_t count, const PoolLayout *pool) {
    size_t more;
    if (__builtin_mul_overflow(count, pool->entry_bytes, &more)) return SIZE_MAX;
    return bytes + MIN(more, SIZE_MAX - bytes);
}

static size_t bytes_with_checkpoints(const CacheLayout *layout, size_t tokens, size_t sequences, size_t checkpoints) {
    size_t bytes = add_entries(0, sequences * (1 + checkpoints), &layout->states);
    for (const PoolLayout *group = layout->groups; group < layout->groups + layout->group_count; group++)
        bytes = add_entries(bytes, most_blocks(group->rule, tokens, sequences, checkpoints), group);
    return bytes;
}

/* A step that reads a shared slot writes another, so each sequence gets one to spare. */
size_t cache_bytes_for(const CacheLayout *layout, size_t tokens, size_t sequences) {
    return add_entries(bytes_with_checkpoints(layout, tokens, sequences, CHECKPOINT_KINDS), sequences, &layout->states);
}

size_t cache_bytes_of_chat(const CacheLayout *layout, size_t tokens) {
    return bytes_with_checkpoints(layout, tokens, 1, 1);
}
