/* The universe's loaders and classes in the JVM, and HotSpot's WhiteBox API to act on them. */
#pragma once

#include "jvm/agent/classes.h"

#include <jni.h>

/* A call through the `env` that is in scope. */
#define JNI(function, ...) (*env)->function(env __VA_OPT__(, ) __VA_ARGS__)

typedef struct java_world {
    jclass white_box;
    jobject loaders[LOADER_COUNT]; /* the only strong references */
    uint16_t generations[LOADER_COUNT];
    jweak classes[TYPE_COUNT];
    jweak instances[KLASS_COUNT];
    jmethodID marks[TYPE_COUNT];
    jmethodID methods[METHOD_COUNT];
    class_file writer;
    byte_list written;
} java_world;

/* Each leaves an exception pending if it fails. */

/* Defines WhiteBox, and Agent with these two natives. */
void world_boot(java_world *w, JNIEnv *env, void *next, void *receiver);
/* Any but those that make or use a frame. */
void world_perform(java_world *w, JNIEnv *env, const agent_request *request, agent_reply *reply);
