#include "server/loop.h"

/* Objects start zeroed, and opening a handle gives it a loop. */
static bool is_open(const uv_handle_t *handle)
{
    return handle->loop && !uv_is_closing(handle);
}

void handle_close(void *handle)
{
    if (is_open(handle))
        uv_close(handle, NULL);
}

static void on_closed(uv_handle_t *handle)
{
    Closing *closing = handle->data;
    if (--closing->open_handles == 0)
        free(closing->object);
}

void handles_close_and_free(Closing *closing, void *object, uv_handle_t *const *handles)
{
    *closing = (Closing){.object = object};
    for (; *handles; handles++) {
        if (!is_open(*handles))
            continue;
        closing->open_handles++;
        (*handles)->data = closing;
        uv_close(*handles, on_closed);
    }
    if (closing->open_handles == 0)
        free(object);
}
