# Written from the daemon's catalogue by `make python-api`. Do not edit.
from collections.abc import Callable
from typing import Any

from ._descriptors import TempStorage, ThreadGroup

__all__ = [
    "adjacent_difference",
    "arg_reduce",
    "argmax",
    "argmin",
    "discontinuity",
    "exchange",
    "exclusive_scan",
    "exclusive_sum",
    "grid_prefix",
    "histogram",
    "inclusive_scan",
    "inclusive_sum",
    "load",
    "merge_sort_keys",
    "merge_sort_pairs",
    "next_tile",
    "partition",
    "radix_rank",
    "radix_rank_keys",
    "radix_sort_keys",
    "radix_sort_pairs",
    "reduce",
    "reduce_batched",
    "reduce_by_key",
    "run_length_decode",
    "run_length_decode_into",
    "scan",
    "select",
    "shuffle",
    "sort_keys",
    "sort_pairs",
    "store",
    "sum",
    "topk_keys",
    "topk_max_keys",
    "topk_max_pairs",
    "topk_min_keys",
    "topk_min_pairs",
    "topk_pairs",
]

def load(
    group: ThreadGroup,
    source: Any,
    items: Any = None,
    *,
    valid_items: int | None = None,
    oob_default: Any = None,
    offset: int | None = None,
    stride: int | None = None,
    algorithm: str | None = None,
    memory_dtype: Any = None,
    addressing: str | None = None,
    items_per_thread: int | None = None,
    dtype: Any = None,
    per_row: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Reads a tile from memory into the threads' items.

    source: The memory to read.
    items: This thread's items; by default new ones.
    valid_items: How many items count, from the start of the group's tile.
    oob_default: The value for slots past the valid items, or past the source's end.
    offset: Elements to skip before the first group's tile.
    stride: Elements between neighbours in memory.
    algorithm: How memory is accessed. striped gives or takes striped items, the others blocked ones.
    memory_dtype: The type in memory, if it is not the items'. It converts as in C.
    addressing: Whether the pointer is to the tiles of all the block's groups, or to this group's own.
    items_per_thread: How many items to make, in place of items.
    dtype: Their type; by default the source's.
    per_row: On a row: whether the source has one value a row; by default its shape tells.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    """

def store(
    group: ThreadGroup,
    destination: Any,
    items: Any,
    *,
    valid_items: int | None = None,
    offset: int | None = None,
    stride: int | None = None,
    algorithm: str | None = None,
    memory_dtype: Any = None,
    addressing: str | None = None,
    operator: str | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> None:
    """Writes the threads' items to a tile in memory.

    destination: The memory to write.
    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    offset: Elements to skip before the first group's tile.
    stride: Elements between neighbours in memory.
    algorithm: How memory is accessed. striped gives or takes striped items, the others blocked ones.
    memory_dtype: The type in memory, if it is not the items'. It converts as in C.
    addressing: Whether the pointer is to the tiles of all the block's groups, or to this group's own.
    operator: On a row: sum, to store the sum over all rows.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    """

def reduce(
    group: ThreadGroup,
    items: Any,
    *,
    valid_items: int | None = None,
    operator: str | Callable[..., Any] | None = None,
    broadcast: bool | None = None,
    algorithm: str | None = None,
    dtype: Any = None,
    commutative: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    binary_op: str | Callable[..., Any] | None = None,
) -> Any:
    """Combines a tile into one value.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    operator, binary_op: How two items combine: a built-in, or an associative function of yours.
    broadcast: Whether every thread gets the result, or only rank 0.
    algorithm: How a block combines its threads.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    commutative: On a row: whether your operator may meet the items in any order.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> result: The valid items combined; left alone if there are none.
    """

def sum(
    group: ThreadGroup,
    items: Any,
    *,
    valid_items: int | None = None,
    broadcast: bool | None = None,
    algorithm: str | None = None,
    dtype: Any = None,
    commutative: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """`reduce` by addition.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    broadcast: Whether every thread gets the result, or only rank 0.
    algorithm: How a block combines its threads.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    commutative: On a row: whether your operator may meet the items in any order.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> result: The valid items combined; left alone if there are none.
    """

def inclusive_scan(
    group: ThreadGroup,
    items: Any,
    prefix_state: Any = None,
    *,
    valid_items: int | None = None,
    initial_value: Any = None,
    running_prefix: Any = None,
    aggregate: Any = None,
    heads: Any = None,
    operator: str | Callable[..., Any] | None = None,
    algorithm: str | None = None,
    reverse: bool | None = None,
    dtype: Any = None,
    prefix_op: str | Callable[..., Any] | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    scan_op: str | Callable[..., Any] | None = None,
    aggregate_output: Any = None,
    block_prefix_callback_op: str | Callable[..., Any] | None = None,
) -> Any:
    """Combines each item with all that come before it.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    initial_value: A value that stands in front of the first item.
    running_prefix: Stands in front of the first item; on return, the value to carry into the next tile.
    aggregate, aggregate_output: The valid items alone, combined, in every thread.
    heads: Not 0 for an item at which the scan starts again.
    operator, scan_op: How two items combine: a built-in, or an associative function of yours.
    algorithm: How a block scans its threads.
    reverse: Whether to scan from the last valid item to the first.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    prefix_op, block_prefix_callback_op: Gives what stands in front of the tile, from the tile's aggregate.
    prefix_state: The first argument of a prefix_op that has state.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    """

def inclusive_sum(
    group: ThreadGroup,
    items: Any,
    prefix_state: Any = None,
    *,
    valid_items: int | None = None,
    initial_value: Any = None,
    running_prefix: Any = None,
    aggregate: Any = None,
    heads: Any = None,
    algorithm: str | None = None,
    reverse: bool | None = None,
    dtype: Any = None,
    prefix_op: str | Callable[..., Any] | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    aggregate_output: Any = None,
    block_prefix_callback_op: str | Callable[..., Any] | None = None,
) -> Any:
    """`inclusive_scan` by addition.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    initial_value: A value that stands in front of the first item.
    running_prefix: Stands in front of the first item; on return, the value to carry into the next tile.
    aggregate, aggregate_output: The valid items alone, combined, in every thread.
    heads: Not 0 for an item at which the scan starts again.
    algorithm: How a block scans its threads.
    reverse: Whether to scan from the last valid item to the first.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    prefix_op, block_prefix_callback_op: Gives what stands in front of the tile, from the tile's aggregate.
    prefix_state: The first argument of a prefix_op that has state.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    """

def exclusive_scan(
    group: ThreadGroup,
    items: Any,
    prefix_state: Any = None,
    *,
    valid_items: int | None = None,
    initial_value: Any = None,
    running_prefix: Any = None,
    aggregate: Any = None,
    heads: Any = None,
    operator: str | Callable[..., Any] | None = None,
    algorithm: str | None = None,
    reverse: bool | None = None,
    dtype: Any = None,
    prefix_op: str | Callable[..., Any] | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    scan_op: str | Callable[..., Any] | None = None,
    aggregate_output: Any = None,
    block_prefix_callback_op: str | Callable[..., Any] | None = None,
) -> Any:
    """Gives each item the combination of all that come before it.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    initial_value: A value that stands in front of the first item.
    running_prefix: Stands in front of the first item; on return, the value to carry into the next tile.
    aggregate, aggregate_output: The valid items alone, combined, in every thread.
    heads: Not 0 for an item at which the scan starts again.
    operator, scan_op: How two items combine: a built-in, or an associative function of yours.
    algorithm: How a block scans its threads.
    reverse: Whether to scan from the last valid item to the first.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    prefix_op, block_prefix_callback_op: Gives what stands in front of the tile, from the tile's aggregate.
    prefix_state: The first argument of a prefix_op that has state.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    """

def scan(
    group: ThreadGroup,
    items: Any,
    prefix_state: Any = None,
    *,
    valid_items: int | None = None,
    initial_value: Any = None,
    running_prefix: Any = None,
    aggregate: Any = None,
    heads: Any = None,
    operator: str | Callable[..., Any] | None = None,
    algorithm: str | None = None,
    reverse: bool | None = None,
    dtype: Any = None,
    prefix_op: str | Callable[..., Any] | None = None,
    mode: str | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    scan_op: str | Callable[..., Any] | None = None,
    aggregate_output: Any = None,
    block_prefix_callback_op: str | Callable[..., Any] | None = None,
) -> Any:
    """Either scan.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    initial_value: A value that stands in front of the first item.
    running_prefix: Stands in front of the first item; on return, the value to carry into the next tile.
    aggregate, aggregate_output: The valid items alone, combined, in every thread.
    heads: Not 0 for an item at which the scan starts again.
    operator, scan_op: How two items combine: a built-in, or an associative function of yours.
    algorithm: How a block scans its threads.
    reverse: Whether to scan from the last valid item to the first.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    prefix_op, block_prefix_callback_op: Gives what stands in front of the tile, from the tile's aggregate.
    prefix_state: The first argument of a prefix_op that has state.
    mode: exclusive, or inclusive.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    """

def exclusive_sum(
    group: ThreadGroup,
    items: Any,
    prefix_state: Any = None,
    *,
    valid_items: int | None = None,
    initial_value: Any = None,
    running_prefix: Any = None,
    aggregate: Any = None,
    heads: Any = None,
    algorithm: str | None = None,
    reverse: bool | None = None,
    dtype: Any = None,
    prefix_op: str | Callable[..., Any] | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    aggregate_output: Any = None,
    block_prefix_callback_op: str | Callable[..., Any] | None = None,
) -> Any:
    """`exclusive_scan` by addition.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    initial_value: A value that stands in front of the first item.
    running_prefix: Stands in front of the first item; on return, the value to carry into the next tile.
    aggregate, aggregate_output: The valid items alone, combined, in every thread.
    heads: Not 0 for an item at which the scan starts again.
    algorithm: How a block scans its threads.
    reverse: Whether to scan from the last valid item to the first.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    prefix_op, block_prefix_callback_op: Gives what stands in front of the tile, from the tile's aggregate.
    prefix_state: The first argument of a prefix_op that has state.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    """

def reduce_batched(
    group: ThreadGroup,
    items: Any,
    *,
    operator: str | Callable[..., Any] | None = None,
    layout: str | None = None,
    dtype: Any = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    binary_op: str | Callable[..., Any] | None = None,
    output_layout: str | None = None,
) -> Any:
    """Reduces slot b across a warp's lanes, for every b.

    items: This thread's items.
    operator, binary_op: How two items combine: a built-in, or an associative function of yours.
    layout, output_layout: How the batches' results are spread over the lanes.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This lane's share of the results; a slot with no batch is left alone.
    """

def exchange(
    group: ThreadGroup,
    items: Any,
    *,
    ranks: Any = None,
    flags: Any = None,
    mode: str | None = None,
    time_slicing: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    valid_flags: Any = None,
    warp_time_slicing: bool | None = None,
) -> Any:
    """Rearranges a tile among the threads.

    items: This thread's items.
    ranks: Each item's place in the tile. A negative one skips the item; one past the tile traps.
    flags, valid_flags: An item whose flag is 0 is skipped, whatever its rank.
    mode: The arrangement to leave and the one to reach.
    time_slicing, warp_time_slicing: Whether warps take turns in one warp's scratch.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    """

def shuffle(
    group: ThreadGroup,
    items: Any,
    *,
    distance: int | None = None,
    mode: str | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Shifts items between threads; a result with no source is left alone.

    items: This thread's items.
    distance: Added to this thread's rank; it may differ between threads.
    mode: up and down move the tile by one item; offset and rotate read the thread at a distance.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    """

def adjacent_difference(
    group: ThreadGroup,
    items: Any,
    *,
    valid_items: int | None = None,
    predecessor: Any = None,
    successor: Any = None,
    mode: str | None = None,
    operator: str | Callable[..., Any] | None = None,
    dtype: Any = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    difference_op: str | Callable[..., Any] | None = None,
    direction: str | None = None,
    tile_predecessor_item: Any = None,
    tile_successor_item: Any = None,
) -> Any:
    """Subtracts from each item its neighbour; an item without one is copied.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    predecessor, tile_predecessor_item: The left neighbour of the first item.
    successor, tile_successor_item: The right neighbour of the last valid item.
    mode, direction: Which neighbour is subtracted.
    operator, difference_op: subtract, or a function of (current, neighbour).
    dtype: The type in which items are combined, and returned; by default one that holds them.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    """

def discontinuity(
    group: ThreadGroup,
    items: Any,
    *,
    predecessor: Any = None,
    successor: Any = None,
    mode: str | None = None,
    predicate: str | Callable[..., Any] | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    flag_op: str | Callable[..., Any] | None = None,
    tile_predecessor_item: Any = None,
    tile_successor_item: Any = None,
) -> Any:
    """Flags where runs of equal items begin and end.

    items: This thread's items.
    predecessor, tile_predecessor_item: The item before the tile.
    successor, tile_successor_item: The item after the tile.
    mode: Whether to flag the first item of each run, the last, or both.
    predicate, flag_op: not_equal, or a function of (earlier, later) that is true between runs.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> heads: 1 for an item that begins a run, else 0.
    -> tails: 1 for an item that ends a run, else 0.
    """

def merge_sort_keys(
    group: ThreadGroup,
    keys: Any,
    *,
    valid_items: int | None = None,
    descending: bool | None = None,
    comparator: str | Callable[..., Any] | None = None,
    oob_default: Any = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    compare_op: str | Callable[..., Any] | None = None,
) -> Any:
    """The same as sort, under cuda.coop's name.

    keys: This thread's keys.
    valid_items: How many items count, from the start of the group's tile.
    descending: Whether the greatest key comes first.
    comparator, compare_op: less, or a strict weak order that is true when a comes before b.
    oob_default: Not used, since a partial tile needs no padding.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    """

def merge_sort_pairs(
    group: ThreadGroup,
    keys: Any,
    values: Any,
    *,
    valid_items: int | None = None,
    descending: bool | None = None,
    comparator: str | Callable[..., Any] | None = None,
    oob_default: Any = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    compare_op: str | Callable[..., Any] | None = None,
) -> Any:
    """The same as sort, under cuda.coop's name.

    keys: This thread's keys.
    values: This thread's values, which move with their keys.
    valid_items: How many items count, from the start of the group's tile.
    descending: Whether the greatest key comes first.
    comparator, compare_op: less, or a strict weak order that is true when a comes before b.
    oob_default: Not used, since a partial tile needs no padding.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    -> values: This thread's values, which move with their keys.
    """

def radix_sort_keys(
    group: ThreadGroup,
    keys: Any,
    *,
    valid_items: int | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    descending: bool | None = None,
    layout: str | None = None,
    blocked_to_striped: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Sorts a tile in place by the bits of its keys; stable.

    keys: This thread's keys.
    valid_items: How many items count, from the start of the group's tile.
    begin_bit: The lowest bit to compare.
    end_bit: One past the highest bit to compare.
    descending: Whether the greatest key comes first.
    layout: The arrangement of the sorted tile; the input is always blocked.
    blocked_to_striped: Stands for layout="striped".
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    """

def radix_sort_pairs(
    group: ThreadGroup,
    keys: Any,
    values: Any,
    *,
    valid_items: int | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    descending: bool | None = None,
    layout: str | None = None,
    blocked_to_striped: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Sorts a tile in place by the bits of its keys; stable.

    keys: This thread's keys.
    values: This thread's values, which move with their keys.
    valid_items: How many items count, from the start of the group's tile.
    begin_bit: The lowest bit to compare.
    end_bit: One past the highest bit to compare.
    descending: Whether the greatest key comes first.
    layout: The arrangement of the sorted tile; the input is always blocked.
    blocked_to_striped: Stands for layout="striped".
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    -> values: This thread's values, which move with their keys.
    """

def radix_rank(
    group: ThreadGroup,
    keys: Any,
    *,
    begin_bit: int | None = None,
    digit_prefix: Any = None,
    descending: bool | None = None,
    radix_bits: int | None = None,
    end_bit: int | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    exclusive_digit_prefix: Any = None,
) -> Any:
    """Ranks a tile's keys by one digit, without moving them.

    keys: This thread's keys.
    begin_bit: The digit's lowest bit.
    digit_prefix, exclusive_digit_prefix: For each digit, blocked, the number of keys ordered before it.
    descending: Whether the greatest key comes first.
    radix_bits: The bits of a digit.
    end_bit: One past the digit's highest bit, in place of radix_bits.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> ranks: Each key's position in the stable order of the digit.
    """

def radix_rank_keys(
    group: ThreadGroup,
    keys: Any,
    *,
    begin_bit: int | None = None,
    digit_prefix: Any = None,
    descending: bool | None = None,
    radix_bits: int | None = None,
    end_bit: int | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    exclusive_digit_prefix: Any = None,
) -> Any:
    """Ranks a tile's keys by one digit, without moving them.

    keys: This thread's keys.
    begin_bit: The digit's lowest bit.
    digit_prefix, exclusive_digit_prefix: For each digit, blocked, the number of keys ordered before it.
    descending: Whether the greatest key comes first.
    radix_bits: The bits of a digit.
    end_bit: One past the digit's highest bit, in place of radix_bits.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> ranks: Each key's position in the stable order of the digit.
    """

def topk_keys(
    group: ThreadGroup,
    keys: Any,
    k: int,
    *,
    valid_items: int | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    mode: str | None = None,
    sorted: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Moves the best k keys to the front of the tile.

    keys: This thread's keys.
    k: How many keys to select.
    valid_items: How many items count, from the start of the group's tile.
    begin_bit: The lowest bit to compare.
    end_bit: One past the highest bit to compare.
    mode: Whether the greatest or the least keys are best.
    sorted: Whether the best key comes first, and ties in their order.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    """

def topk_pairs(
    group: ThreadGroup,
    keys: Any,
    values: Any,
    k: int,
    *,
    valid_items: int | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    mode: str | None = None,
    sorted: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Moves the best k keys to the front of the tile.

    keys: This thread's keys.
    values: This thread's values, which move with their keys.
    k: How many keys to select.
    valid_items: How many items count, from the start of the group's tile.
    begin_bit: The lowest bit to compare.
    end_bit: One past the highest bit to compare.
    mode: Whether the greatest or the least keys are best.
    sorted: Whether the best key comes first, and ties in their order.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    -> values: This thread's values, which move with their keys.
    """

def topk_max_keys(
    group: ThreadGroup,
    keys: Any,
    k: int,
    *,
    valid_items: int | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    sorted: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Moves the greatest k keys to the front of the tile.

    keys: This thread's keys.
    k: How many keys to select.
    valid_items: How many items count, from the start of the group's tile.
    begin_bit: The lowest bit to compare.
    end_bit: One past the highest bit to compare.
    sorted: Whether the best key comes first, and ties in their order.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    """

def topk_max_pairs(
    group: ThreadGroup,
    keys: Any,
    values: Any,
    k: int,
    *,
    valid_items: int | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    sorted: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Moves the greatest k keys to the front of the tile.

    keys: This thread's keys.
    values: This thread's values, which move with their keys.
    k: How many keys to select.
    valid_items: How many items count, from the start of the group's tile.
    begin_bit: The lowest bit to compare.
    end_bit: One past the highest bit to compare.
    sorted: Whether the best key comes first, and ties in their order.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    -> values: This thread's values, which move with their keys.
    """

def topk_min_keys(
    group: ThreadGroup,
    keys: Any,
    k: int,
    *,
    valid_items: int | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    sorted: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Moves the least k keys to the front of the tile.

    keys: This thread's keys.
    k: How many keys to select.
    valid_items: How many items count, from the start of the group's tile.
    begin_bit: The lowest bit to compare.
    end_bit: One past the highest bit to compare.
    sorted: Whether the best key comes first, and ties in their order.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    """

def topk_min_pairs(
    group: ThreadGroup,
    keys: Any,
    values: Any,
    k: int,
    *,
    valid_items: int | None = None,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    sorted: bool | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Moves the least k keys to the front of the tile.

    keys: This thread's keys.
    values: This thread's values, which move with their keys.
    k: How many keys to select.
    valid_items: How many items count, from the start of the group's tile.
    begin_bit: The lowest bit to compare.
    end_bit: One past the highest bit to compare.
    sorted: Whether the best key comes first, and ties in their order.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    -> values: This thread's values, which move with their keys.
    """

def histogram(
    group: ThreadGroup,
    samples: Any,
    *,
    valid_items: int | None = None,
    bins: int,
    counter_dtype: Any = None,
    algorithm: str | None = None,
    bins_per_thread: int | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Counts how many of a tile's samples fall in each bin.

    samples: This thread's bin numbers; one out of range is skipped.
    valid_items: How many items count, from the start of the group's tile.
    bins: How many bins there are.
    counter_dtype: The type of a count.
    algorithm: How to count. Unless the implementation is cub, both use atomics.
    bins_per_thread: How many counters to return; the spare ones are 0.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> counts: This thread's counters, striped.
    """

def run_length_decode(
    group: ThreadGroup,
    values: Any,
    lengths: Any,
    *,
    offset: int | None = None,
    relative_offsets: Any = None,
    decoded_items_per_thread: int,
    total_decoded_size: Any = None,
    decoded_offset_dtype: Any = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    decoded_window_offset: int | None = None,
) -> Any:
    """Expands runs of (value, length) and gives a window of the items.

    values: The value of each of this thread's runs.
    lengths: The length of each run. Any may be 0; a negative one traps.
    offset, decoded_window_offset: The decoded item at which the window starts.
    relative_offsets: Each result's place in its run; past the end, the dtype's greatest.
    decoded_items_per_thread: How many results each thread gets.
    total_decoded_size: Gets the sum of all lengths. One that it cannot hold traps.
    decoded_offset_dtype: The type of the total and the offsets; by default uint32.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's part of the window, with zeros past the end.
    """

def run_length_decode_into(
    group: ThreadGroup,
    values: Any,
    lengths: Any,
    destination: Any,
    *,
    relative_offsets: Any = None,
    decoded_items_per_thread: int,
    decoded_offset_dtype: Any = None,
    destination_offset: int | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Expands all runs of (value, length) into an array.

    values: The value of each of this thread's runs.
    lengths: The length of each run. Any may be 0; a negative one traps.
    relative_offsets: An array for each item's place within its run.
    decoded_items_per_thread: How many results each thread gets.
    decoded_offset_dtype: The type of the total and the offsets; by default uint32.
    destination: Too short a one traps.
    destination_offset: Elements to skip in the arrays.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> total: The sum of all lengths.
    """

def arg_reduce(
    group: ThreadGroup,
    items: Any,
    *,
    valid_items: int | None = None,
    indices: Any = None,
    operator: str | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Finds a tile's greatest or least item, and where it is.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    indices: One for each item, in place of its place in the tile.
    operator: Whether to find the greatest item or the least.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> result: The greatest or least valid item, or a NaN; left alone if there are none.
    -> index: Its place in the tile; of equal items, the least.
    """

def argmax(
    group: ThreadGroup,
    items: Any,
    *,
    valid_items: int | None = None,
    indices: Any = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Where a tile's greatest item is.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    indices: One for each item, in place of its place in the tile.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> index: Its place in the tile; of equal items, the least.
    """

def argmin(
    group: ThreadGroup,
    items: Any,
    *,
    valid_items: int | None = None,
    indices: Any = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Where a tile's least item is.

    items: This thread's items.
    valid_items: How many items count, from the start of the group's tile.
    indices: One for each item, in place of its place in the tile.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> index: Its place in the tile; of equal items, the least.
    """

def sort_keys(
    group: ThreadGroup,
    keys: Any,
    *,
    valid_items: int | None = None,
    descending: bool | None = None,
    comparator: str | Callable[..., Any] | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    compare_op: str | Callable[..., Any] | None = None,
) -> Any:
    """Sorts a tile in place; stable, with NaN the greatest.

    keys: This thread's keys.
    valid_items: How many items count, from the start of the group's tile.
    descending: Whether the greatest key comes first.
    comparator, compare_op: less, or a strict weak order that is true when a comes before b.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    """

def sort_pairs(
    group: ThreadGroup,
    keys: Any,
    values: Any,
    *,
    valid_items: int | None = None,
    descending: bool | None = None,
    comparator: str | Callable[..., Any] | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    compare_op: str | Callable[..., Any] | None = None,
) -> Any:
    """Sorts a tile in place; stable, with NaN the greatest.

    keys: This thread's keys.
    values: This thread's values, which move with their keys.
    valid_items: How many items count, from the start of the group's tile.
    descending: Whether the greatest key comes first.
    comparator, compare_op: less, or a strict weak order that is true when a comes before b.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> keys: This thread's keys, replaced in place.
    -> values: This thread's values, which move with their keys.
    """

def select(
    group: ThreadGroup,
    items: Any,
    flags: Any,
    *,
    values: Any = None,
    valid_items: int | None = None,
    mode: str | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Moves the flagged items to the front of the tile, in order.

    items: This thread's items.
    flags: Not 0 for an item to select.
    values: This thread's values, which move with their items.
    valid_items: How many items count, from the start of the group's tile.
    mode: Whether the items that are not flagged are dropped, or follow the others.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    -> value_results: The values of the results.
    -> count: How many valid items are flagged, in every thread.
    """

def partition(
    group: ThreadGroup,
    items: Any,
    flags: Any,
    *,
    values: Any = None,
    valid_items: int | None = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Moves the flagged items in front of the others.

    items: This thread's items.
    flags: Not 0 for an item to select.
    values: This thread's values, which move with their items.
    valid_items: How many items count, from the start of the group's tile.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> results: This thread's results.
    -> value_results: The values of the results.
    -> count: How many valid items are flagged, in every thread.
    """

def reduce_by_key(
    group: ThreadGroup,
    keys: Any,
    values: Any,
    *,
    valid_items: int | None = None,
    aggregate: Any = None,
    operator: str | Callable[..., Any] | None = None,
    predicate: str | Callable[..., Any] | None = None,
    dtype: Any = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    binary_op: str | Callable[..., Any] | None = None,
    flag_op: str | Callable[..., Any] | None = None,
    aggregate_output: Any = None,
) -> Any:
    """Gives each run of equal keys once, with its values combined.

    keys: This thread's keys.
    values: This thread's values.
    valid_items: How many items count, from the start of the group's tile.
    aggregate, aggregate_output: The last run's values combined, in every thread.
    operator, binary_op: How two values combine: a built-in, or an associative function of yours.
    predicate, flag_op: not_equal, or a function of (earlier, later) that is true between runs.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> unique_keys: The first key of each run.
    -> aggregates: Each run's values combined.
    -> count: How many runs there are, in every thread.
    """

def grid_prefix(
    group: ThreadGroup,
    state: Any,
    tile: int,
    aggregate: Any,
    *,
    initial_value: Any = None,
    operator: str | Callable[..., Any] | None = None,
    dtype: Any = None,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
    scan_op: str | Callable[..., Any] | None = None,
) -> Any:
    """Publishes a tile's aggregate, and combines those of all earlier tiles.

    state: Global memory that the whole grid shares; zeroed before each launch.
    tile: This tile's number.
    aggregate: This tile's items combined; rank 0's counts.
    initial_value: A value that stands in front of the first tile.
    operator, scan_op: How two items combine: a built-in, or an associative function of yours.
    dtype: The type in which items are combined, and returned; by default one that holds them.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> prefix: All earlier tiles' aggregates combined, in every thread.
    """

def next_tile(
    group: ThreadGroup,
    state: Any,
    *,
    temp_storage: TempStorage | None = None,
    implementation: str | None = None,
    checks: str | None = None,
) -> Any:
    """Takes the next tile's number, so that no look-back waits for a block that has not started.

    state: Global memory that the whole grid shares; zeroed before each launch.
    temp_storage: Scratch that the kernel manages.
    implementation: auto, or cub.
    checks: trap, or explain, which prints a value that is out of range.
    -> tile: The next tile's number, in every thread.
    """
