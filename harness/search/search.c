#include "search/search.h"

#include "frontend/context.h"

static void attach(void *context, run_context *run) {
    search_state *search = context;
    survey_attach(&search->survey, run);
    if (!on_real_threads(run->engine)) {
        feedback_attach(&search->feedback, run, &search->survey, &search->near_misses);
    }
}

run_observer search_observer(search_state *search) {
    return (run_observer){attach, search};
}
