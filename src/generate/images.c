#include "generate/images.h"

#include "base/encoded_image.h"

static const decant_image *image_of_token(const decant_generation *job, int32_t token) {
    for (size_t i = 0; i < job->image_count; i++) {
        if (job->images[i]->token == token) return job->images[i];
    }
    return NULL;
}

static bool has_rows(const decant_generation *job, const ImageSpan *span, int32_t token) {
    if (span->end > job->prompt_length) return false;
    for (size_t cell = span->first; cell < span->end; cell++) {
        if (job->prompt[cell] != token) return false;
    }
    return true;
}

static size_t skip_text(const decant_generation *job, size_t cell) {
    while (cell < job->prompt_length && !is_image_token(job->prompt[cell]))
        cell++;
    return cell;
}

/* Its slices follow each other from `cell` on, with only text between them. */
static bool add_spans(const decant_generation *job, const decant_image *image, size_t cell, ImageSpans *spans,
                      Error *err) {
    const float *rows = image->embeddings;
    for (const ImageSlice *slice = image->slices; slice < image->slices + image->slice_count; slice++) {
        cell = skip_text(job, cell);
        ImageSpan span = {.first = cell,
                          .end = cell + slice->token_count,
                          .columns = slice->columns,
                          .rows = rows,
                          .sees_both_ways = image->sees_both_ways};
        if (!has_rows(job, &span, image->token))
            return fail(
                err, DECANT_BAD_ARGUMENT,
                "the prompt has only a part of an image; keep all that decant_template_encode_images gave for it");
        if (!vec_push(spans, span, err)) return false;
        cell = span.end;
        rows += slice->token_count * image->width;
    }
    return true;
}

bool find_image_spans(const decant_generation *job, ImageSpans *spans, Error *err) {
    if (!job->image_count) return true;
    for (size_t cell = skip_text(job, 0); cell < job->prompt_length;) {
        const decant_image *image = image_of_token(job, job->prompt[cell]);
        if (!image)
            return fail(err, DECANT_BAD_ARGUMENT, "token %d of the prompt stands for none of the generation's images",
                        job->prompt[cell]);
        if (!add_spans(job, image, cell, spans, err)) return false;
        cell = skip_text(job, spans->at[spans->count - 1].end);
    }
    return true;
}
