#include "server/primitives/row_rules.h"

enum {
    K = 1024,
    ALIGNED = ROWS_ALIGNED,
    FEW = ROWS_FEW,
    ONE_PASS = ROWS_ONE_PASS,
    IN_ORDER = ROWS_IN_ORDER,
    NARROW = ROWS_NARROW,
    SELECTED = ROWS_SELECTED,
    SORTED = ROWS_SORTED,
    SUMMED = ROWS_SUMMED,
    LOGSUMEXP = ROWS_LOGSUMEXP,
    SEVERAL = ROWS_SEVERAL,
    HALVES = NARROW | ALIGNED,
    ONE_TOPK = SELECTED | ONE_PASS,
    ONE_SCAN = IN_ORDER | ONE_PASS
};

/* clang-format off */
const RowRule row_rules[] = {
    /* with               without            up to     method        a thread  threads  a block  blocks */
    {SORTED | FEW,        0,                 0,        ROW_STREAMED, 32,       512,     8 * K,   4},
    {SELECTED | FEW,      0,                 256 * K,  ROW_STAGED,   32,       256,     8 * K,   8},
    {ONE_TOPK | FEW,      0,                 0,        ROW_STREAMED, 32,       256,     8 * K,   8},
    {SELECTED | FEW,      0,                 0,        ROW_STAGED,   32,       512,     8 * K,   8},
    {ONE_TOPK,            0,                 2 * K,    ROW_STAGED,   64,       32,      0,       1},
    {ONE_TOPK,            0,                 16 * K,   ROW_STREAMED, 64,       32,      0,       1},
    {ONE_TOPK,            0,                 128 * K,  ROW_STREAMED, 256,      128,     0,       1},
    {ONE_TOPK,            0,                 640 * K,  ROW_STREAMED, 256,      256,     0,       1},
    {ONE_TOPK,            0,                 0,        ROW_STREAMED, 256,      512,     0,       1},

    {SUMMED | HALVES,     FEW,               24 * K,   ROW_HELD,     64,       384,     0,       1},
    {SUMMED | HALVES,     FEW,               32 * K,   ROW_HELD,     128,      256,     16 * K,  2},
    {SUMMED | HALVES,     FEW,               256 * K,  ROW_HELD,     128,      256,     32 * K,  8},
    {SUMMED | ALIGNED,    FEW,               16 * K,   ROW_HELD,     32,       512,     0,       1},
    {SUMMED | ALIGNED,    FEW,               256 * K,  ROW_HELD,     64,       512,     32 * K,  8},
    {SUMMED,              FEW | ALIGNED,     256 * K,  ROW_HELD,     32,       512,     32 * K,  8},

    {SEVERAL | HALVES,    FEW | IN_ORDER,    24 * K,   ROW_HELD,     64,       128,     0,       1},
    {SEVERAL | HALVES,    FEW | IN_ORDER,    64 * K,   ROW_HELD,     128,      512,     0,       1},

    {FEW | ALIGNED,       0,                 4 * K,    ROW_HELD,     16,       128,     0,       1},
    {FEW | ALIGNED,       0,                 32 * K,   ROW_HELD,     16,       128,     2 * K,   4},
    {FEW | ALIGNED,       0,                 64 * K,   ROW_HELD,     32,       128,     4 * K,   8},
    {FEW,                 0,                 4 * K,    ROW_HELD,     8,        128,     0,       1},
    {FEW,                 ALIGNED,           256 * K,  ROW_HELD,     16,       256,     4 * K,   8},
    {FEW | ALIGNED,       0,                 0,        ROW_HELD,     64,       256,     4 * K,   16},
    {FEW | ALIGNED,       0,                 0,        ROW_HELD,     64,       512,     4 * K,   16},
    {FEW,                 0,                 0,        ROW_STAGED,   32,       512,     4 * K,   16},
    {FEW,                 0,                 0,        ROW_STREAMED, 32,       1024,    4 * K,   16},

    {IN_ORDER | ALIGNED,  0,                 64,       ROW_HELD,     64,       32,      0,       1},
    {IN_ORDER | ALIGNED,  0,                 1 * K,    ROW_HELD,     32,       32,      0,       1},
    {IN_ORDER | ALIGNED,  0,                 16 * K,   ROW_HELD,     128,      128,     0,       1},
    {IN_ORDER,            0,                 256,      ROW_STAGED,   64,       32,      0,       1},
    {IN_ORDER,            0,                 512,      ROW_STAGED,   128,      32,      0,       1},
    {IN_ORDER,            NARROW,            4 * K,    ROW_STAGED,   128,      32,      0,       1},
    {IN_ORDER,            0,                 64 * K,   ROW_STAGED,   256,      256,     0,       1},
    {ONE_SCAN | NARROW,   ALIGNED,           256 * K,  ROW_STREAMED, 128,      256,     0,       1},
    {ONE_SCAN,            0,                 0,        ROW_STREAMED, 128,      512,     0,       1},

    {ALIGNED,             0,                 32,       ROW_HELD,     32,       32,      0,       1},
    {ALIGNED,             NARROW | ONE_PASS, 256,      ROW_HELD,     16,       32,      0,       1},
    {ALIGNED,             0,                 1 * K,    ROW_HELD,     32,       32,      0,       1},
    {ALIGNED,             0,                 32 * K,   ROW_HELD,     64,       512,     0,       1},

    {ONE_PASS | NARROW,   0,                 16 * K,   ROW_HELD,     32,       512,     0,       1},
    {ONE_PASS | NARROW,   0,                 64 * K,   ROW_STAGED,   128,      512,     0,       1},
    {ONE_PASS,            0,                 32 * K,   ROW_HELD,     32,       1024,    0,       1},
    {NARROW,              0,                 48,       ROW_HELD,     12,       32,      0,       1},
    {NARROW,              0,                 1 * K,    ROW_HELD,     16,       32,      0,       1},
    {NARROW,              0,                 16 * K,   ROW_HELD,     32,       256,     0,       1},
    {0,                   NARROW,            256,      ROW_HELD,     16,       32,      0,       1},
    {0,                   NARROW,            32 * K,   ROW_HELD,     32,       512,     0,       1},

    {0,                   0,                 64 * K,   ROW_STAGED,   64,       512,     0,       1},
    {ONE_PASS,            0,                 0,        ROW_STREAMED, 128,      512,     0,       1},
    {LOGSUMEXP,           0,                 112 * K,  ROW_STAGED,   128,      512,     0,       1},
    {LOGSUMEXP,           0,                 896 * K,  ROW_STAGED,   128,      256,     64 * K,  8},
    {0,                   ALIGNED,           112 * K,  ROW_STAGED,   128,      1024,    0,       1},
    {0,                   0,                 256 * K,  ROW_STAGED,   64,       256,     16 * K,  8},
    {0,                   0,                 896 * K,  ROW_STAGED,   128,      1024,    64 * K,  8},
    {0,                   0,                 0,        ROW_STAGED,   128,      512,     64 * K,  16},
    {0,                   0,                 0,        ROW_STREAMED, 128,      1024,    64 * K,  16},
    {0},
};
/* clang-format on */
