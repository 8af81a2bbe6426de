/* libuv closes handles later than it is asked to, so an object with handles must outlive its own release. */
#pragma once

#include "proto/base.h"

#include <uv.h>

/* Closes a handle whose memory outlives the loop. A handle that was never opened, or is closing, is left. */
void handle_close(void *handle);

typedef struct Closing {
    unsigned open_handles;
    void *object;
} Closing;

/* Closes the handles that were opened, up to a NULL, and then frees `object`, which holds them and
 * `closing`. */
void handles_close_and_free(Closing *closing, void *object, uv_handle_t *const *handles);

#define HANDLES(...) ((uv_handle_t *const *)(void *const[]){__VA_ARGS__, NULL})
