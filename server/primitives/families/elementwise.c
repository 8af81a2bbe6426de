/* Arithmetic for frontends whose own would widen, fuse or differ from one compiler to the next. */
#include "server/primitives/families/common.h"

#include <string.h>

/* In the order of coop::Function: those of two operands lie between convert and negative. */
static const Choice functions[] = {
    {"convert", .dtypes = KINDS_NUMERIC | KIND_FLOAT8},
    {"add", .dtypes = KINDS_NUMERIC},
    {"subtract", .dtypes = KINDS_REAL | KIND_COMPLEX},
    {"multiply", .dtypes = KINDS_NUMERIC},
    {"divide", .dtypes = KIND_FLOAT},
    {"divide_by", .dtypes = KIND_FLOAT},
    {"floor_divide", .dtypes = KINDS_REAL},
    {"remainder", .dtypes = KINDS_REAL},
    {"power", .dtypes = KINDS_REAL},
    {"maximum", .dtypes = KINDS_ORDERED},
    {"minimum", .dtypes = KINDS_ORDERED},
    {"bit_and", .dtypes = KINDS_BITWISE},
    {"bit_or", .dtypes = KINDS_BITWISE},
    {"bit_xor", .dtypes = KINDS_BITWISE},
    {"less", .dtypes = KINDS_ORDERED},
    {"less_equal", .dtypes = KINDS_ORDERED},
    {"equal", .dtypes = KINDS_NUMERIC},
    {"not_equal", .dtypes = KINDS_NUMERIC},
    {"where", .dtypes = KINDS_NUMERIC},
    {"negative", .dtypes = KINDS_REAL | KIND_COMPLEX},
    {"absolute", .dtypes = KINDS_ORDERED},
    {"invert", .dtypes = KINDS_BITWISE},
    {"exp", .dtypes = KIND_FLOAT},
    {"log", .dtypes = KIND_FLOAT},
    {"sqrt", .dtypes = KIND_FLOAT},
    {"rsqrt", .dtypes = KIND_FLOAT},
    {"tanh", .dtypes = KIND_FLOAT},
    {0},
};

static const Option function = {"function",       OPTION_CHOICE,        "What is computed of each item.",
                                .required = true, .choices = functions, .device_enum = "Function"};
static const Option result_dtype = {"result_dtype", OPTION_DTYPE,
                                    "The results' type, if it is not the operands'.",
                                    .dtypes = KINDS_NUMERIC | KIND_FLOAT8};

static const Param a = {"a", "The first operands.", .extent = &extent_items};
static const Param results = {"results", "One for each item.", .direction = DIRECTION_OUT,
                              .extent = &extent_items, .dtype_override = "result_dtype"};
static const Param b = {"b", "The second operands.", .extent = &extent_items, .optional = true};
static const Param condition = {"condition", "True for a, and false for b.", "bool", .extent = &extent_items,
                                .optional = true};

static bool check_operands(const Primitive *primitive, CoopProblem *problem)
{
    const Choice *chosen = option_choice(&function, primitive_value(primitive, "function"));
    const Choice *where = functions;
    while (strcmp(where->name, "where") != 0)
        where++;
    bool has_two = chosen > functions && chosen <= where;
    if (primitive_with(primitive, "b") == has_two &&
        primitive_with(primitive, "condition") == (chosen == where))
        return true;
    return primitive_refuse(primitive, problem, COOP_CODE_INVALID_VALUE, "with", "must be [%s] for %s",
                            chosen == where ? "\"b\", \"condition\""
                            : has_two       ? "\"b\""
                                            : "",
                            chosen->name);
}

const Family elementwise_family = {
    .op = "elementwise",
    .summary = "Computes one function of each of a thread's items.",
    .example =
        "{'op': 'elementwise', 'function': 'exp', 'dtype': 'float32', 'group': 'row', 'row_length': 4096}",
    .own = {"own/elementwise.cuh", "own::Elementwise"},
    .is_local = true,
    .dtypes = KINDS_NUMERIC | KIND_FLOAT8,
    .options = {&function, &result_dtype},
    .params = {&a, &results, &b, &condition},
    .check = check_operands,
};
