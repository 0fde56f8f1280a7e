/* The states of nmethods and sites, read from the JVM's own memory and code. */
#pragma once

#include "jvm/state.h"

enum {
    MOV_IMM64_BYTES = 10,
    ABSENT = IC_ZOMBIE + 1, /* in place of a state */
};

/* After the host and the JVM have both defined these loaders' classes. */
void decode_learn_metadata(jvm_state *s, unsigned loaders, const agent_reply *reply);

/* An ic_nmethod_state, or ABSENT. */
int decode_state(jvm_state *s, uint32_t nmethod);
/* Whether its method leads to it. */
bool decode_is_code(jvm_state *s, uint32_t nmethod);
/* A site that the code does not have is clean. */
site_reading decode_site(jvm_state *s, uint32_t nmethod, uint32_t site);

extern const ic_views jvm_views;
