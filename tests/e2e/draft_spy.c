/* With the library's own objects this makes libdecant_spy.so, which shows a test the logits behind each guess. The
 * linker sends the library's calls of two functions here. */
#include "decant.h"
#include "generate/draft.h"

/* `past` is the prompt and the answer so far, and `guessed` the draft before this guess. */
typedef void GuessWatcher(const int32_t *past, size_t past_count, const int32_t *guessed, size_t guessed_count,
                          const float *logits, size_t width);

DECANT_API void spy_on_guesses(GuessWatcher *function);

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(draft_wants_token) __wrap_draft_wants_token;
__typeof__(draft_add_likeliest) __real_draft_add_likeliest, __wrap_draft_add_likeliest;

static GuessWatcher *watcher;

void spy_on_guesses(GuessWatcher *function) { watcher = function; }

/* Every draft grows to its limit and is verified, however bad its guesses are. */
bool __wrap_draft_wants_token(const Draft *draft) { return draft->count < draft->limit; }

bool __wrap_draft_add_likeliest(Draft *draft, const float *logits, size_t width) {
    if (watcher) watcher(draft->past, draft->past_count, draft->tokens, draft->count, logits, width);
    bool has_added = __real_draft_add_likeliest(draft, logits, width);
    draft->worthwhile = draft->count;
    return has_added;
}
/* NOLINTEND(bugprone-reserved-identifier) */
